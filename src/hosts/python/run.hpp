#pragma once

#include "hosts/python/function.hpp"

namespace opwright::python {

/// Runs on the device of the first input, with the library's stream, threads and memory. An input
/// is copied only if the operator cannot take its strides. Returns a list of new arrays, or the one
/// array if the spec has one output.
nb::object run(const Function& function, const ArrayLibrary& library, const nb::tuple& arguments);

/// Waits for each GPU that `run` has used, and throws what its kernels have reported.
void check_used_gpus();

}  // namespace opwright::python
