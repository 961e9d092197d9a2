// Limits that more than one reader has. docs/spec-language.md lists them with the others.
#pragma once

#include <cstddef>
#include <cstdint>

namespace opwright {

/// As NumPy's.
inline constexpr std::int64_t kHighestRank = 64;
/// Of one tensor of a case.
inline constexpr std::int64_t kMostCaseElements = std::int64_t{1} << 33;
/// A file of cases, golden cases, workloads or peers.
inline constexpr std::size_t kLargestDataFile = std::size_t{64} << 20;

}  // namespace opwright
