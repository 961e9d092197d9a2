#pragma once

#include "hosts/python/array_library.hpp"
#include "runtime/array_call.hpp"

namespace opwright::python {

/// Returns a list of new arrays, or the one array if the spec has one output.
nb::object run(const Signature& signature, const ArrayLibrary& library, const nb::tuple& arguments,
               ArrayNode* node);

/// Waits for each GPU that `run` has used, and throws what its kernels have reported.
void check_used_gpus();

}  // namespace opwright::python
