#pragma once

#include <utility>

#include "hosts/python/array_library.hpp"

namespace opwright::python {

/// NumPy or CuPy, through the three methods that python/opwright/_arrays.py gives each.
class NumPyLike final : public ArrayLibrary {
 public:
  explicit NumPyLike(nb::object glue) : glue_(std::move(glue)) {}

  TensorView view(nb::handle array) const override;
  nb::object empty(nb::handle neighbour, Device device, const TensorDesc& desc) const override;
  std::shared_ptr<void> scratch(nb::handle neighbour, Device device,
                                const TensorDesc& desc) const override;
  Stream current_stream(Device device) const override;

 private:
  nb::object glue_;
};

}  // namespace opwright::python
