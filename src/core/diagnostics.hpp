#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <exception>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace opwright {

/// A place in a file. Both count from 1, and 0 means unknown.
struct Location {
  int line = 0;
  int column = 0;

  /// Where a thing was written is no part of its meaning, so specs compare equal without it.
  friend bool operator==(const Location&, const Location&) { return true; }
};

enum class Severity { warning, error };

std::string_view to_string(Severity severity);

struct Diagnostic {
  Severity severity = Severity::error;
  std::string file;
  Location location;
  std::string message;
  std::string source_line;
};

/// As a compiler prints it: "file:line:column: error: message", the source line and a caret.
std::string to_string(const Diagnostic& diagnostic);

struct TooManyErrors : std::exception {};

/// Collects the problems of one file, so that they are reported all at once.
class Diagnostics {
 public:
  Diagnostics(std::string file, std::string text);

  const std::string& file() const { return file_; }
  /// Without its byte-order mark.
  const std::string& text() const { return text_; }

  template <typename... Args>
  void error(Location location, fmt::format_string<Args...> message, Args&&... args) {
    add(Severity::error, location, fmt::format(message, std::forward<Args>(args)...));
  }
  template <typename... Args>
  void warn(Location location, fmt::format_string<Args...> message, Args&&... args) {
    add(Severity::warning, location, fmt::format(message, std::forward<Args>(args)...));
  }
  /// Throws `TooManyErrors` once more errors would help nobody.
  void add(Severity severity, Location location, std::string message);

  bool has_errors() const { return errors_ > 0; }
  /// In the order of the file, without repeats.
  std::vector<Diagnostic> sorted() const;
  /// Throws `unreadable`, with every error in its message, if there is any.
  void throw_errors() const;

 private:
  std::string file_;
  std::string text_;
  std::vector<std::size_t> line_starts_;
  std::vector<Diagnostic> found_;
  std::size_t errors_ = 0;
};

}  // namespace opwright
