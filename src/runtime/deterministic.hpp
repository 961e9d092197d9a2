#pragma once

#include <string_view>

namespace opwright {

/// The attribute with which a call asks for the same bits on every run. An operator that has it
/// follows an array library's own switch, and tuning keeps its bits as they are.
inline constexpr std::string_view kDeterministic = "deterministic";

}  // namespace opwright
