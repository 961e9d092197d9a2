#pragma once

#include "hosts/python/torch/tensors.hpp"
#include "runtime/signature.hpp"

namespace opwright::python {

/// What `run` would return, for tensors whose sizes may be symbolic: a list of (dtype, sizes, axes
/// from the outermost in memory). It adds no guard: a rule that symbols leave undecided is checked
/// when the operator runs. `new_size(output, bound)` gives the value of each size output.
nb::list infer_outputs(const Signature& function, const TorchTensors& tensors,
                       const nb::tuple& arguments, nb::handle new_size);

}  // namespace opwright::python
