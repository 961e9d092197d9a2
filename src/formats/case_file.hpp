// JSON case files, as docs/testing.md describes them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/case.hpp"
#include "formats/json_node.hpp"

namespace opwright {

struct CaseFile {
  /// Empty if the file does not name its operator.
  std::string op;
  std::vector<Case> cases;
};

/// An `unreadable` error starts with `origin`, and names the place.
CaseFile parse_case_file(std::string_view text, const std::string& origin);

DType read_dtype(const JsonNode& node);
Dims read_shape(const JsonNode& node);

/// The `attrs`, `inputs` and `outputs` of an object. Its other keys are the caller's to check.
Case read_call(const JsonNode& node);

}  // namespace opwright
