// The only ways in which text from a spec reaches generated code, so that it always stays data.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "spec/spec.hpp"

namespace opwright::generate {

/// Safe as a name in C++, CMake, Python and any file system: "ROIAlign.v2" gives roi_align_v2.
/// Being lower case keeps it clear of nearly every macro.
std::string identifier(std::string_view name);

/// A C++ string literal of exactly these bytes.
std::string string_literal(std::string_view text);

/// Safe inside a // comment.
std::string comment_text(std::string_view text);

/// What the code calls one operator and its parts. Those that share a scope all differ.
struct OperatorNames {
  std::string name_space() const { return stem + "_op"; }

  const OpSpec& spec;
  /// Of its files. Operators that share a kernel have the same one.
  std::string stem;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// With the shape inputs.
  std::vector<std::string> attributes;
};

std::vector<OperatorNames> names_for(const std::vector<OpSpec>& specs);

/// Whether `op` is the first of `operators` that has its kernel.
bool introduces_kernel(const OperatorNames& op, const std::vector<OperatorNames>& operators);

}  // namespace opwright::generate
