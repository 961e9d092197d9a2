#pragma once

#include "opwright/abi.h"
#include "opwright/library.hpp"

namespace opwright::torch {

/// Defines a library's operators in PyTorch's dispatcher, for good. Each shared library has one of
/// these as a global, so that loading it is all that a program or a server has to do.
/// It may be made before the library's other globals, so it must reach none that needs a
/// constructor.
class Registration {
 public:
  /// Nobody can catch what loading throws, so a failure is printed and kept.
  explicit Registration(Library (*make_library)()) noexcept;

  /// Null if all went well.
  const char* error() const { return failed_ ? error_.message : nullptr; }

 private:
  OpwrightError error_{};
  bool failed_;
};

}  // namespace opwright::torch
