#include "core/status.hpp"

#include <array>
#include <cstdio>
#include <utility>

namespace opwright {
namespace {

constexpr std::array<std::pair<ErrorKind, OpwrightStatus>, 4> kStatuses = {{
    {ErrorKind::refused, OPWRIGHT_REFUSED},
    {ErrorKind::unreadable, OPWRIGHT_UNREADABLE},
    {ErrorKind::unavailable, OPWRIGHT_UNAVAILABLE},
    {ErrorKind::device, OPWRIGHT_DEVICE_ERROR},
}};

}  // namespace

OpwrightStatus status_of(ErrorKind kind) {
  for (const auto& [listed, status] : kStatuses) {
    if (listed == kind) return status;
  }
  return OPWRIGHT_INTERNAL_ERROR;
}

void throw_status(OpwrightStatus status, const char* message) {
  for (const auto& [kind, listed] : kStatuses) {
    if (listed == status) throw Error(kind, message);
  }
  throw std::runtime_error(message);
}

OpwrightStatus report_exception(OpwrightError& error) noexcept {
  const auto report = [&](OpwrightStatus status, const char* message) {
    std::snprintf(error.message, sizeof error.message, "%s", message);
    return status;
  };
  try {
    throw;
  } catch (const Error& thrown) {
    return report(status_of(thrown.kind()), thrown.what());
  } catch (const std::bad_alloc&) {
    return report(OPWRIGHT_UNAVAILABLE, "there is not enough memory");
  } catch (const std::exception& thrown) {
    return report(OPWRIGHT_INTERNAL_ERROR, thrown.what());
  } catch (...) {
    return report(OPWRIGHT_INTERNAL_ERROR, "an operator threw something that is not an exception");
  }
}

}  // namespace opwright
