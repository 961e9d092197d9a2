#include "formats/spec_file.hpp"
#include "fuzz/target.hpp"
#include "spec/bind.hpp"
#include "spec/compare.hpp"

namespace opwright {
namespace {

void call_with(const OpSpec& spec, const Dims& shape) {
  Attributes attributes;
  for (const AttributeSpec& attribute : spec.attributes) {
    if (attribute.is_required()) attributes[attribute.name] = 1;
  }
  const std::vector<std::optional<TensorDesc>> inputs(spec.inputs.size(),
                                                      TensorDesc(DType::float32, shape));
  bind_call(spec, inputs, attributes, names_of(spec.outputs));
}

}  // namespace

void fuzz(std::string_view input) {
  SpecFile file = read_specs("spec.yaml", std::string(input));
  for (const Diagnostic& diagnostic : file.diagnostics.sorted()) to_string(diagnostic);
  if (file.specs.empty()) return;
  const std::string printed = print_specs(file.specs);
  // NaN equals nothing, and yaml-cpp prints Unicode's non-characters as U+FFFD.
  const auto has = [&](const char* part) { return printed.find(part) != std::string::npos; };
  require(read_specs("printed.yaml", printed).specs == file.specs || has(".nan") || has("\uFFFD"),
          "a printed spec reads back the same");
  for (const OpSpec& spec : file.specs) {
    compare_with_builtin(spec, file.specs.front(), file.diagnostics);
    for (const Dims& shape : {Dims(), Dims{2}, Dims{0, 2}, Dims{2, 2, 2, 2}})
      succeeds([&] { call_with(spec, shape); });
  }
}

}  // namespace opwright
