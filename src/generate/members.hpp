// The members of a kernel's generated structs. A kernel that serves several operators has every
// member that any of them has, and one that some operator lacks is optional.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "generate/names.hpp"

namespace opwright::generate {

struct Member {
  enum class Role : std::uint8_t { input, variadic_input, shape_input, output, attribute };

  /// Where in `op`'s spec it is, among those of its kind, if it is there.
  std::optional<std::size_t> position_in(const OperatorNames& op) const;

  std::string name;
  Role role;
  /// Only of an attribute.
  std::string type;
  std::string doc;
  bool is_optional = false;
};

/// Inputs, shape inputs, outputs and then attributes. Refuses a name that two of the operators use
/// for different things.
std::vector<Member> members_of(const std::string& stem,
                               const std::vector<OperatorNames>& operators);

}  // namespace opwright::generate
