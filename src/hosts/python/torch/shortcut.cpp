#include "hosts/python/torch/shortcut.hpp"

#include "hosts/python/run.hpp"
#include "hosts/torch/schema.hpp"

namespace opwright::python {
namespace {

bool is_true(const nb::object& flag) { return flag.ptr() == Py_True; }

bool is_simple_value(nb::handle value) {
  return value.is_none() || PyLong_CheckExact(value.ptr()) || PyFloat_CheckExact(value.ptr()) ||
         PyUnicode_CheckExact(value.ptr());
}

}  // namespace

Shortcut::Shortcut(Signature function, const TorchTensors& tensors, const std::string& name_space)
    : function_(std::move(function)),
      tensors_(tensors),
      errand_(name_space, torch::name_of(function_.spec())) {}

nb::object Shortcut::run(const nb::tuple& arguments) const {
  if (!are_plain(arguments)) return nb::none();
  // A call that fails has changed nothing. The dispatcher may yet serve it, as for a tensor that
  // has no memory of its own, and otherwise raises the error that it always does.
  nb::object result = nb::none();
  try {
    errand_.run([&] { result = python::run(function_, tensors_, arguments, nullptr); });
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
  return result;
}

bool Shortcut::are_plain(const nb::tuple& arguments) const {
  // It comes first, since a mode would see the questions that the others ask.
  if (is_true(has_torch_function_(arguments))) return false;
  const bool records_gradients = is_true(is_grad_enabled_());
  // The first tensor tells the device, and the call fails if another is elsewhere.
  bool is_on_cpu = false;
  for (const nb::handle argument : arguments) {
    if (is_simple_value(argument)) continue;
    if (!argument.type().is(tensor_type_) && !argument.type().is(parameter_type_)) return false;
    is_on_cpu = is_on_cpu || is_true(nb::getattr(argument, is_cpu_));
    if (!is_on_cpu || is_true(is_neg_(argument))) return false;
    if (records_gradients && is_true(nb::getattr(argument, requires_grad_))) return false;
  }
  return true;
}

}  // namespace opwright::python
