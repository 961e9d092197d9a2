#pragma once

#include <stdexcept>
#include <string>

namespace opwright {

enum class ErrorKind {
  refused,      ///< The call breaks the operator's spec, or its data does (a bad index).
  unreadable,   ///< A file cannot be read, parsed or written.
  unavailable,  ///< There is no such device, or no kernel for it.
  device,       ///< CUDA reported a failure.
};

/// The one exception that opwright throws. Its message names the cause.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace opwright
