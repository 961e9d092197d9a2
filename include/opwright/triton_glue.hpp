// The compiled forms of a Triton kernel, as generated code lists them. Nobody else needs it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "opwright/device.hpp"
#include "opwright/dtype.hpp"

namespace opwright::glue {

class AnyInstance;

/// One that is not a `tl.constexpr`. The type is that of a number, and nothing for a tensor.
struct TritonParameter {
  std::string_view name;
  std::optional<DType> dtype;
};

struct TritonBinary {
  /// Of the call's tensors, as "float16,-,float16".
  std::string_view types;
  std::size_t config;
  bool is_specialized;
  int compute_capability;
  const char* entry;
  int threads;
  int shared_bytes;
  /// Of global memory, for each block.
  std::size_t scratch_bytes;
  const char* cubin;
};

struct TritonCode {
  /// The library's spec, and the operator's place in it.
  std::string_view spec;
  std::size_t index;
  std::span<const TritonParameter> parameters;
  std::span<const TritonBinary> binaries;
};

std::unique_ptr<AnyInstance> make_triton_instance(const TritonCode& code, Device device);

std::vector<std::string> tunable_names(const TritonCode& code);

}  // namespace opwright::glue
