#pragma once

namespace unique_op {

inline constexpr const char* kOverTheLimit = "x has more distinct values than 'limit' allows";

}  // namespace unique_op
