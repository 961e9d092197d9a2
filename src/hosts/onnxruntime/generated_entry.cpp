// The entry point of a generated project's library.

#include "hosts/onnxruntime/adapter.hpp"
#include "runtime/table.hpp"

namespace opwright::onnxruntime {

// NOLINTNEXTLINE(readability-identifier-naming): the runtime looks for this name.
extern "C" [[gnu::visibility("default")]] OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                                       const OrtApiBase* runtime) {
  return register_domains(options, runtime, [] {
    Domains domains;
    for (const Operator& op : make_library(opwright_library()).operators)
      domains[domain_of(op.spec())].operators.push_back(op);
    return domains;
  });
}

}  // namespace opwright::onnxruntime
