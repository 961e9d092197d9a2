// What a generated project's TensorRT library holds.

#include "opwright/tensorrt.hpp"
#include "runtime/table.hpp"

namespace opwright::tensorrt {
namespace {

std::vector<Plugin> generated_plugins() {
  const std::vector<Operator> operators = make_library(opwright_library()).all_versions;
  return {operators.begin(), operators.end()};
}

}  // namespace

// The project's build names it, since nothing else would take it out of the static library.
extern "C" const Exports opwright_generated_exports(generated_plugins);

}  // namespace opwright::tensorrt
