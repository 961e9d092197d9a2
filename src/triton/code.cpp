#include "triton/code.hpp"

#include "formats/spec_file.hpp"

namespace opwright::glue {

TritonSpec::TritonSpec(const TritonCode& code)
    : op(read_specs("spec.yaml", std::string(code.spec)).specs.at(code.index)),
      kernel(op.triton.value_or(TritonKernel())) {}

std::vector<std::string> tunable_names(const TritonCode& code) {
  const TritonSpec spec(code);
  std::vector<std::string> names;
  for (const auto& [name, value] : spec.kernel.configs.front()) names.push_back(name);
  return names;
}

}  // namespace opwright::glue
