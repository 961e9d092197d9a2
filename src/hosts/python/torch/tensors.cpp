#include "hosts/python/torch/tensors.hpp"

#include <array>

#include "core/dlpack.hpp"
#include "core/fail.hpp"
#include "hosts/python/values.hpp"
#include "hosts/torch/tensor.hpp"
#include "hosts/torch/threads.hpp"

namespace opwright::python {
namespace {

void check(int status) {
  if (status != 0) throw nb::python_error();
}

}  // namespace

TorchTensors::TorchTensors() {
  const nb::object capsule = torch_.attr("Tensor").attr("__dlpack_c_exchange_api__");
  exchange_ = static_cast<const DLPackExchangeAPI*>(
      nb::cast<nb::capsule>(capsule).data("dlpack_exchange_api"));
  if (exchange_->header.version.major != DLPACK_MAJOR_VERSION) {
    fail(ErrorKind::unavailable, "this PyTorch has DLPack {}, but opwright was built for {}",
         exchange_->header.version.major, DLPACK_MAJOR_VERSION);
  }
  constexpr const char* kToPython = "torch_tensor_to_pyobject";
  if (torch::has_symbol(kToPython)) to_python_.emplace(kToPython);
  for (const std::string& name : dtype_names()) {
    if (const auto dtype = parse_dtype(name)) dtypes_[*dtype] = torch_.attr(name.c_str());
  }
}

TensorView TorchTensors::view(nb::handle tensor) const {
  DLTensor borrowed{};
  check(exchange_->dltensor_from_py_object_no_sync(tensor.ptr(), &borrowed));
  return from_dlpack(borrowed);
}

// DLPack's own allocator ignores strides.
nb::object TorchTensors::empty(nb::handle neighbour, Device device, const TensorDesc& desc) const {
  // Parsing the arguments of the Python function takes longer than a small CPU kernel.
  if (to_python_ && !device.is_cuda()) {
    void* tensor = nullptr;
    (*to_python_)(torch::empty(desc, device).get(), nullptr, &tensor);
    return nb::steal(static_cast<PyObject*>(tensor));
  }
  const nb::object shape = to_python(desc.shape);
  const nb::object strides = to_python(desc.strides);
  const std::array arguments = {neighbour.ptr(), shape.ptr(), strides.ptr(),
                                torch_dtype(desc.dtype).ptr()};
  PyObject* tensor = PyObject_Vectorcall(new_empty_strided_.ptr(), arguments.data(),
                                         arguments.size() - 1, dtype_keyword_.ptr());
  if (tensor == nullptr) throw nb::python_error();
  return nb::steal(tensor);
}

// From PyTorch's allocator, without the cost of a Python object.
std::shared_ptr<void> TorchTensors::scratch(nb::handle /*neighbour*/, Device device,
                                            const TensorDesc& desc) const {
  DLTensor prototype = to_dlpack(desc, device);
  DLManagedTensorVersioned* tensor = nullptr;
  const auto set_error = [](void* /*context*/, const char* /*kind*/, const char* message) {
    PyErr_SetString(PyExc_RuntimeError, message);
  };
  check(exchange_->managed_tensor_allocator(&prototype, &tensor, nullptr, set_error));
  return {from_dlpack(tensor->dl_tensor).data, [tensor](void*) { tensor->deleter(tensor); }};
}

Stream TorchTensors::current_stream(Device device) const {
  void* stream = nullptr;
  check(exchange_->current_work_stream(kDLCUDA, device.index, &stream));
  return static_cast<Stream>(stream);
}

ThreadPool& TorchTensors::threads() const { return torch::thread_pool(); }

bool TorchTensors::is_deterministic() const { return nb::cast<bool>(is_deterministic_()); }

DType TorchTensors::dtype_of(nb::handle tensor) const {
  const nb::object type = tensor.attr("dtype");
  for (const auto& [dtype, known] : dtypes_) {
    if (known.is(type)) return dtype;
  }
  refuse("the type {} is not supported", nb::str(type).c_str());
}

}  // namespace opwright::python
