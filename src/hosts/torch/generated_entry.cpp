// What loading a generated project's library does.

#include "hosts/torch/register.hpp"
#include "runtime/table.hpp"

namespace opwright::torch {
namespace {

const Registration kRegistration([] { return make_library(opwright_library()); });

}  // namespace

extern "C" [[gnu::visibility("default")]] const char* opwright_torch_error() {
  return kRegistration.error();
}

}  // namespace opwright::torch
