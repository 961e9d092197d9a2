#include "opwright/tensorrt.hpp"
#include "tensorrt/sample_operators.hpp"

namespace opwright::tensorrt {
namespace {

std::vector<Plugin> list() { return {sample_operators().begin(), sample_operators().end()}; }

const Exports kExports(list);

}  // namespace
}  // namespace opwright::tensorrt
