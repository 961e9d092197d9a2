#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "opwright/tensor.hpp"
#include "opwright/thread_pool.hpp"

namespace opwright::python {

namespace nb = nanobind;

/// What a call needs of PyTorch, NumPy or CuPy.
class ArrayLibrary {
 public:
  virtual ~ArrayLibrary() = default;

  /// Valid for as long as `array` is.
  virtual TensorView view(nb::handle array) const = 0;
  /// An uninitialised array on the device of `neighbour`. `desc` has no gaps.
  virtual nb::object empty(nb::handle neighbour, Device device, const TensorDesc& desc) const = 0;
  /// Memory on the device of `neighbour`, which work on the current stream may use after it is
  /// freed.
  virtual std::shared_ptr<void> scratch(nb::handle neighbour, Device device,
                                        const TensorDesc& desc) const = 0;
  virtual Stream current_stream(Device device) const = 0;
  virtual ThreadPool& threads() const { return default_thread_pool(); }
  /// Whether the user has asked the library for the same bits on every run.
  virtual bool is_deterministic() const { return false; }
};

}  // namespace opwright::python
