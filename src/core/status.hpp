// Between exceptions and the statuses of the C interfaces.
#pragma once

#include "opwright/abi.h"
#include "opwright/error.hpp"

namespace opwright {

OpwrightStatus status_of(ErrorKind kind);

[[noreturn]] void throw_status(OpwrightStatus status, const char* message);

/// Describes the exception that is being handled. It allocates nothing.
OpwrightStatus report_exception(OpwrightError& error) noexcept;

/// Runs `body` for a caller in C.
template <typename Body>
OpwrightStatus catching(OpwrightError* error, const Body& body) noexcept {
  try {
    body();
    return OPWRIGHT_OK;
  } catch (...) {
    return report_exception(*error);
  }
}

/// Calls a C function whose last parameter is an OpwrightError, and throws if it fails.
template <typename Function, typename... Arguments>
void call_checked(Function function, Arguments... arguments) {
  OpwrightError error;
  error.message[0] = '\0';
  const OpwrightStatus status = function(arguments..., &error);
  if (status == OPWRIGHT_OK) return;
  error.message[sizeof error.message - 1] = '\0';
  throw_status(status, error.message[0] != '\0' ? error.message : "the operator gave no cause");
}

}  // namespace opwright
