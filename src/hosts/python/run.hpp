#pragma once

#include <map>

#include "hosts/python/function.hpp"

namespace opwright::python {

/// What a model's node is to other runtimes: fixed attributes, and an instance for each device.
class Node {
 public:
  /// Takes the attributes from the arguments of a call.
  Node(const Function& function, const ArrayLibrary& library, const nb::tuple& arguments)
      : op_(function.op()), attributes_(function.node_attributes(arguments, library)) {}

  /// The GIL guards it.
  const Instance& instance(Device device, bool is_deterministic);

 private:
  Operator op_;
  Attributes attributes_;
  std::map<std::tuple<DeviceKind, int, bool>, Instance> instances_;
};

/// Runs on the device of the first input, with the library's stream, threads and memory. An input
/// is copied only if the operator cannot take its strides. Returns a list of new arrays, or the one
/// array if the spec has one output. With a node, the arguments' attributes are not read.
nb::object run(const Function& function, const ArrayLibrary& library, const nb::tuple& arguments,
               Node* node);

/// Waits for each GPU that `run` has used, and throws what its kernels have reported.
void check_used_gpus();

}  // namespace opwright::python
