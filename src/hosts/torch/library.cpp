// What loading libopwright_torch.so does.

#include "hosts/torch/register.hpp"

namespace opwright::torch {
namespace {

const Registration kRegistration([] {
  return Library{.name = "opwright", .operators = builtin_operators()};
});

}  // namespace

extern "C" [[gnu::visibility("default")]] const char* opwright_torch_error() {
  return kRegistration.error();
}

}  // namespace opwright::torch
