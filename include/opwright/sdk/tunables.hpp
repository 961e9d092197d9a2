#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "opwright/attributes.hpp"

namespace opwright {

inline std::optional<std::int64_t> int_tunable(const Attributes& tunables, std::string_view name) {
  const auto found = tunables.find(name);
  if (found == tunables.end()) return std::nullopt;
  return found->second.as_int();
}

/// The tunable, or else the planner's own choice, brought within what suits the call.
inline std::int64_t tunable_within(const Attributes& tunables, std::string_view name,
                                   std::int64_t preferred, std::int64_t low, std::int64_t high) {
  return std::max(low, std::min(int_tunable(tunables, name).value_or(preferred), high));
}

/// The STRATEGY that was asked for, or "" to leave the choice to the planner.
inline std::string_view forced_strategy(const Attributes& tunables) {
  const auto found = tunables.find("STRATEGY");
  return found == tunables.end() ? std::string_view() : found->second.as_string();
}

/// As "STRATEGY=rows WORKERS=3", for `Plan::policy`.
inline std::string policy_text(
    std::initializer_list<std::pair<std::string_view, Attribute>> choices) {
  std::string text;
  for (const auto& [name, value] : choices)
    text.append(text.empty() ? "" : " ").append(name).append("=").append(to_string(value));
  return text;
}

}  // namespace opwright
