#pragma once

#include <string>

namespace opwright::sdk {

/// A library such as cuBLAS, loaded when an operator first needs it. A plugin that linked it could
/// not even be opened where it is missing. It stays loaded until the process ends.
class SharedLibrary {
 public:
  /// Throws `unavailable` if `file` cannot be loaded, with a message that names `user`.
  SharedLibrary(std::string file, const std::string& user);

  /// Throws `unavailable` if there is no such function.
  template <typename Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(find(name));
  }

 private:
  void* find(const char* name) const;

  std::string file_;
  void* handle_;
};

}  // namespace opwright::sdk
