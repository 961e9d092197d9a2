// Comparisons of a node with its operator that serve several runtimes.
#pragma once

#include <limits>
#include <string_view>
#include <vector>

#include "doctor/catalogue.hpp"

namespace opwright::onnx {

struct Count {
  static constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max();
  std::size_t least = 0;
  std::size_t most = 0;
};

/// `role` is "input" or "output". Returns whether the count is right.
bool check_count(std::string_view role, const Names& tensors, Count count, Findings& findings);

/// Each list has types that the inputs may have together, where `unknown` allows any.
void check_input_types(const Use& use, const std::vector<std::vector<Type>>& accepted,
                       Findings& findings);

/// Reports the attributes that the operator does not know, and so never sees.
void check_stray_attributes(const Node& node, const Names& known, Findings& findings);

/// All that a spec can say: counts, attributes, types, and shapes where they are constant. The spec
/// must outlive the check.
Check check_against(const OpSpec& spec);

}  // namespace opwright::onnx
