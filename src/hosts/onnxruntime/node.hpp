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

  void run(OrtKernelContext* context);

 private:
  static constexpr std::size_t kRememberedShapes = 128;

  Operator op_;
  DeviceKind device_;
  int threads_;
  std::vector<NamedAttribute> attributes_;
  std::vector<std::string_view> optional_outputs_;
  PlanCache plans_{kRememberedShapes};
};

}  // namespace opwright::onnxruntime
