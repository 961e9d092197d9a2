#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opwright {

std::string_view trim(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);
std::string lower_case(std::string_view text);
/// The trimmed pieces. Blank text has none.
std::vector<std::string_view> split(std::string_view text, char separator);

bool is_utf8(std::string_view text);
/// UTF-8 that cannot steer a terminal or spoil a report: each control character but those in `kept`
/// becomes a space, and each byte of another encoding a question mark.
std::string printable(std::string_view text, std::string_view kept = "");

/// As "1 input" or "2 inputs".
std::string counted(std::size_t count, std::string_view noun);

/// Each takes the whole text, in decimal, or gives nothing.
std::optional<std::int64_t> parse_int(std::string_view text);
std::optional<double> parse_float(std::string_view text);

/// The number that was most likely written before it became a float32: 0.1 for 0.10000000149.
/// A whole number, or one that no float32 holds, stays as it is.
double as_written(double number);

/// The candidate that `name` is most likely a misspelling of, if any is near.
std::optional<std::string> nearest_name(std::string_view name,
                                        const std::vector<std::string>& candidates);

/// The end of a message about an unknown name: "; did you mean 'x'?", or else the choices.
std::string suggestion(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace opwright
