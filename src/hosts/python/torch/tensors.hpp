#pragma once

#include <dlpack/dlpack.h>

#include <map>
#include <optional>

#include "hosts/python/array_library.hpp"
#include "hosts/torch/stable_abi.hpp"

namespace opwright::python {

/// PyTorch, through interfaces that hold from version to version and need none of its headers.
class TorchTensors final : public ArrayLibrary {
 public:
  TorchTensors();

  TensorView view(nb::handle tensor) const override;
  nb::object empty(nb::handle neighbour, Device device, const TensorDesc& desc) const override;
  std::shared_ptr<void> scratch(nb::handle neighbour, Device device,
                                const TensorDesc& desc) const override;
  Stream current_stream(Device device) const override;
  ThreadPool& threads() const override;
  bool is_deterministic() const override;

  nb::handle torch_dtype(DType dtype) const { return dtypes_.at(dtype); }
  /// Refuses a type that opwright does not have.
  DType dtype_of(nb::handle tensor) const;

 private:
  nb::module_ torch_ = nb::module_::import_("torch");
  nb::object new_empty_strided_ = torch_.attr("Tensor").attr("new_empty_strided");
  nb::object is_deterministic_ = torch_.attr("are_deterministic_algorithms_enabled");
  nb::object dtype_keyword_ = nb::make_tuple(nb::steal(PyUnicode_InternFromString("dtype")));
  std::map<DType, nb::object> dtypes_;
  const DLPackExchangeAPI* exchange_;
  /// PyTorch has it from 2.14.
  std::optional<torch::Function<torch::TensorHandle, void*, void**>> to_python_;
};

}  // namespace opwright::python
