// Asks PyTorch's dispatcher whether anything would see a call, without boxing its arguments.
//
// An operator's overload `errand` has no arguments. Its usual kernel runs the work that the calling
// thread has set aside. Under the key of a mode, a tracer or a transform its kernel does nothing,
// and the caller then makes the real call. A profiler shows an errand by the operator's name.
#pragma once

#include <functional>
#include <string>

namespace opwright::torch {

class Errand {
 public:
  /// Defines the overload for good, so there can be only one for each operator.
  Errand(const std::string& name_space, const std::string& name);

  /// False, with `work` not run, if something is watching this thread's calls.
  bool run(const std::function<void()>& work) const;

 private:
  std::string qualified_name_;
};

}  // namespace opwright::torch
