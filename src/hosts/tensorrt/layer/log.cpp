#include "hosts/tensorrt/layer/log.hpp"

#include <atomic>
#include <cstdio>
#include <exception>
#include <string>

namespace opwright::tensorrt {
namespace {

std::atomic<LogSink> current_sink = nullptr;

}  // namespace

void set_log_sink(LogSink sink) noexcept { current_sink = sink; }

void log(LogLevel level, std::string_view subject, std::string_view message) noexcept {
  try {
    std::string line(message);
    if (const std::string label = std::string(subject) + ": "; !line.starts_with(label))
      line.insert(0, label);
    const LogSink sink = current_sink;
    if ((sink != nullptr && sink(level, line.c_str())) || level == LogLevel::verbose) return;
    std::fprintf(stderr, "%s\n", line.c_str());
  } catch (...) {
    std::fputs("opwright: a message could not be logged\n", stderr);
  }
}

void log_exception(std::string_view subject) noexcept {
  try {
    throw;
  } catch (const std::exception& error) {
    log(LogLevel::error, subject, error.what());
  } catch (...) {
    log(LogLevel::error, subject, "something other than a std::exception was thrown");
  }
}

}  // namespace opwright::tensorrt
