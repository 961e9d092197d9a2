#include "hosts/torch/tensor.hpp"

#include <algorithm>
#include <vector>

#include "core/fail.hpp"
#include "spec/spec.hpp"

namespace opwright::torch {
namespace {

// The numbers are no part of the interface, so each comes from a function.
std::int32_t code_of(const std::string& name) {
  return reinterpret_cast<std::int32_t (*)()>(find_symbol(("aoti_torch_" + name).c_str()))();
}

struct Codes {
  Codes() {
    for (const std::string& name : dtype_names()) {
      if (const auto dtype = parse_dtype(name))
        dtypes.emplace_back(*dtype, code_of("dtype_" + name));
    }
  }

  using Type = std::pair<DType, std::int32_t>;
  std::vector<Type> dtypes;
  std::int32_t cpu = code_of("device_type_cpu");
  std::int32_t cuda = code_of("device_type_cuda");
};

const Codes& codes() {
  static const Codes found;
  return found;
}

template <typename T>
T ask(const Function<TensorHandle, T*>& function, const OwnedTensor& tensor) {
  T answer{};
  function(tensor.get(), &answer);
  return answer;
}

Device device_of(const OwnedTensor& tensor) {
  const std::int32_t type = ask(abi().device_type, tensor);
  if (type == codes().cpu) return Device::cpu();
  if (type != codes().cuda) refuse("it is on neither the CPU nor a CUDA device");
  return Device::cuda(ask(abi().device_index, tensor));
}

DType dtype_of(const OwnedTensor& tensor) {
  const std::int32_t code = ask(abi().dtype, tensor);
  const auto found = std::ranges::find(codes().dtypes, code, &Codes::Type::second);
  if (found == codes().dtypes.end()) refuse("PyTorch's scalar type {} is not supported", code);
  return found->first;
}

}  // namespace

TensorView view_of(const OwnedTensor& tensor) {
  const auto rank = static_cast<std::size_t>(ask(abi().rank, tensor));
  const Dims shape(std::span<const std::int64_t>(ask(abi().sizes, tensor), rank));
  const Dims strides(std::span<const std::int64_t>(ask(abi().strides, tensor), rank));
  return {ask(abi().data, tensor), {dtype_of(tensor), shape, strides}, device_of(tensor)};
}

OwnedTensor empty(const TensorDesc& desc, Device device) {
  const auto type = std::ranges::find(codes().dtypes, desc.dtype, &Codes::Type::first);
  TensorHandle made = nullptr;
  abi().empty(std::ssize(desc.shape), desc.shape.data(), desc.strides.data(), type->second,
              device.is_cuda() ? codes().cuda : codes().cpu, device.index, &made);
  return OwnedTensor(made);
}

OwnedTensor reinterpreted(const OwnedTensor& tensor, const TensorDesc& desc) {
  TensorHandle made = nullptr;
  abi().reinterpret(tensor.get(), std::ssize(desc.shape), desc.shape.data(), desc.strides.data(), 0,
                    &made);
  return OwnedTensor(made);
}

}  // namespace opwright::torch
