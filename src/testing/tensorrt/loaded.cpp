#include "testing/tensorrt/loaded.hpp"

#include <fmt/ranges.h>

#include <mutex>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace opwright::tensorrt {
namespace {

std::mutex log_mutex;
PluginLog plugin_log;

}  // namespace

Wiring Profile::declared() const {
  Wiring wiring = usual;
  for (std::size_t i = 0; i < wiring.ports.size(); ++i) {
    Dims& shape = wiring.ports[i].shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != largest.ports[i].shape[axis]) shape[axis] = -1;
    }
  }
  return wiring;
}

PluginLog take_plugin_log() {
  const std::lock_guard lock(log_mutex);
  return std::exchange(plugin_log, {});
}

void add_to_plugin_log(bool is_error, std::string_view message) {
  const std::lock_guard lock(log_mutex);
  std::vector<std::string>& messages = is_error ? plugin_log.errors : plugin_log.warnings;
  if (std::ranges::count(messages, trim(message)) == 0) messages.emplace_back(trim(message));
}

void refuse_as_logged(std::string_view what_happened) {
  const PluginLog log = take_plugin_log();
  const std::vector<std::string>& messages = log.errors.empty() ? log.warnings : log.errors;
  if (messages.empty()) refuse("{}, and it logged nothing", what_happened);
  refuse("{} ({})", fmt::join(messages, "; "), what_happened);
}

}  // namespace opwright::tensorrt
