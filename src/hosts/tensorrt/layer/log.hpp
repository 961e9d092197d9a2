#pragma once

#include <cstdint>
#include <string_view>

namespace opwright::tensorrt {

enum class LogLevel : std::uint8_t { error, warning, verbose };

/// Returns false if it has nowhere to put the message. Errors and warnings then go to stderr.
using LogSink = bool (*)(LogLevel level, const char* message);

void set_log_sink(LogSink sink) noexcept;

/// `subject` is the operator's name, which goes first unless the message starts with it.
void log(LogLevel level, std::string_view subject, std::string_view message) noexcept;

/// Only inside a handler.
void log_exception(std::string_view subject) noexcept;

/// Logs whatever `body` throws and returns `failure`, since nothing may be thrown at TensorRT.
template <typename Result, typename Body>
Result guarded(std::string_view subject, Result failure, const Body& body) noexcept {
  try {
    return body();
  } catch (...) {
    log_exception(subject);
    return failure;
  }
}

/// As `guarded`, where 0 means success.
template <typename Body>
std::int32_t status_of(std::string_view subject, const Body& body) noexcept {
  return guarded(subject, 1, [&] {
    body();
    return 0;
  });
}

}  // namespace opwright::tensorrt
