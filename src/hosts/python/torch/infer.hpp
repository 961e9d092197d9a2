#pragma once

#include "hosts/python/function.hpp"
#include "hosts/python/torch/tensors.hpp"

namespace opwright::python {

/// What `run` would return, for tensors whose sizes may be symbolic: a list of (dtype, sizes, axes
/// from the outermost in memory). It adds no guard: a rule that symbols leave undecided is checked
/// when the operator runs. `new_size(output, bound)` gives the value of each size output.
nb::list infer_outputs(const Function& function, const TorchTensors& tensors,
                       const nb::tuple& arguments, nb::handle new_size);

}  // namespace opwright::python
