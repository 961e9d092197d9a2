#include "opwright/tensorrt.hpp"
#include "spec/spec.hpp"

namespace opwright::tensorrt {

Plugin::Plugin(Operator op)
    : op(std::move(op)),
      name(this->op.name()),
      name_space(this->op.spec().name_space),
      version(this->op.spec().version),
      interface(this->op.spec().interface.starts_with("IPluginV2") ? Interface::v2_dynamic_ext
                                                                   : Interface::v3) {}

}  // namespace opwright::tensorrt
