#include "core/text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <locale>
#include <numeric>

namespace opwright {
namespace {

template <typename T>
std::optional<T> parse_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

// Of the longest start that is UTF-8.
std::size_t utf8_length(std::string_view text) {
  using Decoder = std::codecvt<char32_t, char8_t, std::mbstate_t>;
  std::mbstate_t state{};
  const auto* bytes = reinterpret_cast<const char8_t*>(text.data());
  return std::use_facet<Decoder>(std::locale::classic())
      .length(state, bytes, bytes + text.size(), text.size());
}

// Insertions, deletions, substitutions and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  if (trim(text).empty()) return pieces;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    pieces.push_back(trim(text.substr(begin, end - begin)));
    begin = end + 1;
  }
  return pieces;
}

bool is_utf8(std::string_view text) { return utf8_length(text) == text.size(); }

std::string printable(std::string_view text, std::string_view kept) {
  std::string result(text);
  for (std::size_t at = 0; (at += utf8_length(text.substr(at))) < text.size();) result[at++] = '?';
  // The decoder takes surrogates, U+FFFE and U+FFFF, which are no characters, and which XML
  // forbids.
  for (std::size_t at = 0; at + 3 <= result.size(); ++at) {
    const std::string_view three = std::string_view(result).substr(at, 3);
    if ((three[0] == '\xED' && three >= "\xED\xA0") || three == "\xEF\xBF\xBE" ||
        three == "\xEF\xBF\xBF")
      result.replace(at, 3, "???");
  }
  for (char& c : result) {
    const bool is_control = static_cast<unsigned char>(c) < ' ' || c == '\x7f';
    if (is_control && kept.find(c) == std::string_view::npos) c = ' ';
  }
  return result;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<std::int64_t> parse_int(std::string_view text) {
  return parse_number<std::int64_t>(text);
}

std::optional<double> parse_float(std::string_view text) { return parse_number<double>(text); }

double as_written(double number) {
  const auto narrow = static_cast<float>(number);
  if (narrow != number || std::trunc(number) == number) return number;
  return parse_float(fmt::to_string(narrow)).value_or(number);
}

std::optional<std::string> nearest_name(std::string_view name,
                                        const std::vector<std::string>& candidates) {
  // A file may have hundreds of unknown names, each among a thousand long ones.
  constexpr std::size_t kMostLetterPairs = 1 << 18;
  std::size_t letter_pairs = 0;
  for (const std::string& candidate : candidates)
    letter_pairs += (name.size() + 1) * (candidate.size() + 1);
  if (letter_pairs > kMostLetterPairs) return std::nullopt;
  const std::string typed = lower_case(name);
  const std::size_t furthest = (typed.size() + 1) / 3;
  std::optional<std::string> nearest;
  std::size_t least = furthest + 1;
  for (const std::string& candidate : candidates) {
    const std::string meant = lower_case(candidate);
    const bool is_part = std::min(typed.size(), meant.size()) >= 3 &&
                         (meant.starts_with(typed) || typed.ends_with(meant));
    const std::size_t distance =
        std::min(edit_distance(typed, meant), is_part ? furthest : furthest + 1);
    if (distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string suggestion(std::string_view name, const std::vector<std::string>& candidates) {
  constexpr std::size_t kMostListed = 16;
  if (const auto nearest = nearest_name(name, candidates)) {
    return fmt::format("; did you mean '{}'?", *nearest);
  }
  if (candidates.empty() || candidates.size() > kMostListed) return "";
  return fmt::format("; the choices are {}", fmt::join(candidates, ", "));
}

}  // namespace opwright
