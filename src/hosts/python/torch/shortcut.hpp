#pragma once

#include "hosts/python/torch/tensors.hpp"
#include "hosts/torch/errand.hpp"
#include "runtime/signature.hpp"

namespace opwright::python {

/// Runs an operator on ordinary CPU tensors without passing them through PyTorch's dispatcher and
/// back into Python, which takes longer than a small kernel.
class Shortcut {
 public:
  /// For an operator that is registered in that namespace. `tensors` must outlive it.
  Shortcut(Signature function, const TorchTensors& tensors, const std::string& name_space);

  /// None unless the dispatcher would do no more than run the kernel, and the call succeeds.
  nb::object run(const nb::tuple& arguments) const;

 private:
  bool are_plain(const nb::tuple& arguments) const;

  Signature function_;
  const TorchTensors& tensors_;
  torch::Errand errand_;
  nb::module_ torch_ = nb::module_::import_("torch");
  nb::object tensor_type_ = torch_.attr("Tensor");
  nb::object parameter_type_ = torch_.attr("nn").attr("Parameter");
  nb::object is_grad_enabled_ = torch_.attr("is_grad_enabled");
  nb::object has_torch_function_ = torch_.attr("overrides").attr("has_torch_function");
  nb::object is_neg_ = tensor_type_.attr("is_neg");
  nb::object is_cpu_ = nb::steal(PyUnicode_InternFromString("is_cpu"));
  nb::object requires_grad_ = nb::steal(PyUnicode_InternFromString("requires_grad"));
};

}  // namespace opwright::python
