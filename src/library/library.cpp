#include "library/library.hpp"

#include "formats/spec_file.hpp"

namespace opwright {

Library make_library(const glue::LibraryDefinition& definition) {
  Library library{std::string(definition.name), std::string(definition.spec_file)};
  SpecFile file = read_specs(library.name, std::string(definition.spec));
  file.diagnostics.throw_errors();
  for (std::size_t i = 0; i < file.specs.size(); ++i) {
    OpSpec spec = file.specs[i];
    std::vector<OpSpec> versions;
    for (const OpSpec& other : file.specs) {
      if (other.name == spec.name && other.domain == spec.domain) versions.push_back(other);
    }
    const bool is_newest = select_spec(versions, spec.name, "") == spec;

    const glue::OperatorCode& code = definition.operators.at(i);
    spec.shape_function = code.shape_function;
    if (spec.domain.empty()) spec.domain = library.name;
    const Operator op(std::make_shared<const OpSpec>(std::move(spec)), code.implementation);
    library.all_versions.push_back(op);
    if (is_newest) library.operators.push_back(op);
  }
  return library;
}

}  // namespace opwright
