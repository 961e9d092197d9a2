// What a generated project's TensorRT library holds.

#include "library/library.hpp"
#include "opwright/tensorrt.hpp"

namespace opwright::tensorrt {
namespace {

std::vector<Plugin> generated_plugins() {
  const std::vector<Operator> operators = make_library(glue::library_definition()).all_versions;
  return {operators.begin(), operators.end()};
}

}  // namespace

// The project's build names it, since nothing else would take it out of the static library.
extern "C" const Exports opwright_generated_exports(generated_plugins);

}  // namespace opwright::tensorrt
