// From a library's C table to operators.
#pragma once

#include <algorithm>
#include <cstring>

#include "opwright/abi.h"
#include "opwright/library.hpp"

namespace opwright {

/// A copy in which the members that an older library lacks are zero.
template <typename Table>
Table read_table(const Table& theirs) {
  Table ours{};
  std::memcpy(&ours, &theirs, std::min(theirs.size, sizeof ours));
  return ours;
}

/// Every operator of the table, with its spec as it is written. The table must stay valid.
std::vector<Operator> operators_of(const OpwrightLibrary* table);

/// The same, with the library's name as the domain of those whose spec names none.
Library make_library(const OpwrightLibrary* table);

/// Empty if `code` is null.
Implementation::MakePlanner planner_of(const OpwrightDeviceCode* code);

/// The reference of an operator that has no other.
decltype(Implementation::reference) cpu_kernel_as_reference(
    const OpSpec& spec, Implementation::MakePlanner make_planner);

}  // namespace opwright
