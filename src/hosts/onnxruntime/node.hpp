#pragma once

#include <string_view>
#include <vector>

#include "hosts/onnxruntime/runtime.hpp"
#include "opwright/plan_cache.hpp"

namespace opwright::onnxruntime {

/// One node of a session. Any number of runs may use it at once.
class Node {
 public:
  /// Refuses attributes that break the spec.
  Node(const Operator& op, DeviceKind device, Ort::ConstKernelInfo info);

  void run(OrtKernelContext* context) const;

 private:
  void run_sized(const Plan& plan, Views inputs, const Ort::KernelContext& context,
                 const Context& resources) const;

  /// With as many inputs as the node has.
  Operator op_;
  Instance instance_;
  int threads_;
  std::vector<const AttributeSpec*> shape_inputs_;
  std::vector<std::string_view> optional_outputs_;
};

}  // namespace opwright::onnxruntime
