#include "core/diagnostics.hpp"

#include <algorithm>
#include <tuple>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace opwright {
namespace {

// Longer lines are not quoted, since a file of one line would be repeated for every finding.
constexpr std::size_t kLongestQuotedLine = 400;
constexpr std::size_t kLongestMessage = 2000;
constexpr std::size_t kMostErrors = 500;
constexpr std::size_t kMostWarnings = 2000;

bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

auto order_of(const Diagnostic& d) {
  return std::tie(d.location.line, d.location.column, d.message);
}

}  // namespace

std::string_view to_string(Severity severity) {
  return severity == Severity::error ? "error" : "warning";
}

std::string to_string(const Diagnostic& diagnostic) {
  const auto [line, column] = diagnostic.location;
  std::string heading =
      fmt::format("{}:{}:{}: {}: {}", diagnostic.file, std::max(line, 1), std::max(column, 1),
                  to_string(diagnostic.severity), printable(diagnostic.message));
  if (diagnostic.source_line.empty()) return heading;
  const std::string before = diagnostic.source_line.substr(0, std::max(column, 1) - 1);
  const std::size_t indent = before.size() - std::ranges::count_if(before, continues_character);
  return fmt::format("{}\n{:5} | {}\n      | {:{}}^", heading, line,
                     printable(diagnostic.source_line), "", indent);
}

Diagnostics::Diagnostics(std::string file, std::string text)
    : file_(std::move(file)), text_(std::move(text)), line_starts_{0} {
  text_.erase(0, text_.size() - without_byte_order_mark(text_).size());
  for (std::size_t i = 0; i < text_.size(); ++i) {
    if (text_[i] == '\n') line_starts_.push_back(i + 1);
  }
}

void Diagnostics::add(Severity severity, Location location, std::string message) {
  // Its start says where, and its end says why.
  if (message.size() > kLongestMessage) {
    message = fmt::format("{} ... {}", message.substr(0, kLongestMessage / 2),
                          message.substr(message.size() - kLongestMessage / 2));
  }
  std::string_view line;
  if (location.line >= 1 && location.line <= std::ssize(line_starts_)) {
    line = std::string_view(text_).substr(line_starts_[location.line - 1], kLongestQuotedLine);
    line = line.substr(0, line.find_first_of("\r\n"));
    if (line.size() == kLongestQuotedLine) line = {};
  }
  found_.push_back({severity, file_, location, std::move(message), std::string(line)});
  const bool is_error = severity == Severity::error;
  const std::size_t count = is_error ? ++errors_ : found_.size() - errors_;
  if (count != (is_error ? kMostErrors : kMostWarnings)) return;
  found_.push_back({Severity::error, file_, location,
                    fmt::format("stopped at the limit of {} {}s", count, to_string(severity))});
  ++errors_;
  throw TooManyErrors();
}

std::vector<Diagnostic> Diagnostics::sorted() const {
  std::vector<Diagnostic> result = found_;
  std::ranges::sort(result, {}, order_of);
  const auto is_repeat = [](const auto& a, const auto& b) { return order_of(a) == order_of(b); };
  result.erase(std::unique(result.begin(), result.end(), is_repeat), result.end());
  return result;
}

void Diagnostics::throw_errors() const {
  if (!has_errors()) return;
  std::string message = fmt::format("{} has errors:", file_);
  for (const Diagnostic& diagnostic : sorted()) {
    if (diagnostic.severity == Severity::error) message += "\n" + to_string(diagnostic);
  }
  throw Error(ErrorKind::unreadable, message);
}

}  // namespace opwright
