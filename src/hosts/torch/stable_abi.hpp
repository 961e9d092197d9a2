// PyTorch's stable C interface (torch/csrc/stable/c/shim.h), found at run time. So one build serves
// every version from 2.11, and needs no PyTorch to compile.
#pragma once

#include <cstddef>
#include <cstdint>

namespace opwright::torch {

/// An argument or a result of a kernel. It holds a number's bits, or owns a handle.
using Boxed = std::uint64_t;
/// It takes its arguments from the stack, which it must free, and leaves its results there.
using BoxedKernel = void (*)(Boxed* stack, std::uint64_t arguments, std::uint64_t results);

using TensorHandle = struct OpaqueTensor*;
using ListHandle = struct OpaqueList*;
using StringHandle = struct OpaqueString*;
using LibraryHandle = struct OpaqueLibrary*;

/// The version whose conventions for Boxed this code follows.
inline constexpr std::uint64_t kAbiVersion = (std::uint64_t{2} << 56) | (std::uint64_t{11} << 48);

/// Loads the library if the process has not. Throws `unavailable` if it or the symbol is missing.
void* find_symbol(const char* name, const char* library = "libtorch_cpu.so");

/// For one that only some versions have.
bool has_symbol(const char* name);

/// With PyTorch's own message, where its version keeps one.
[[noreturn]] void throw_failure(const char* function);

/// A function that returns a status.
template <typename... Parameters>
class Function {
 public:
  template <typename... Library>
  explicit Function(const char* name, Library... library)
      : name_(name), pointer_(reinterpret_cast<Pointer>(find_symbol(name, library...))) {}

  void operator()(Parameters... arguments) const {
    if (pointer_(arguments...) != 0) throw_failure(name_);
  }

  /// For a destructor, which has nobody to tell.
  void unchecked(Parameters... arguments) const { pointer_(arguments...); }

 private:
  using Pointer = std::int32_t (*)(Parameters...);
  const char* name_;
  Pointer pointer_;
};

struct StableAbi {
  using Int = std::int32_t;
  using Long = std::int64_t;
  using Text = const char*;

  Function<Text, Text, std::uint32_t, LibraryHandle*> open_fragment{
      "aoti_torch_library_init_fragment"};
  Function<Text, Text, Text, std::uint32_t, LibraryHandle*> open_kernels{
      "aoti_torch_library_init_impl"};
  Function<LibraryHandle, Text> define{"aoti_torch_library_def"};
  Function<LibraryHandle, Text, BoxedKernel, std::uint64_t> implement{"torch_library_impl"};

  Function<TensorHandle> delete_tensor{"aoti_torch_delete_tensor_object"};
  Function<TensorHandle, bool*> is_defined{"aoti_torch_is_defined"};
  Function<TensorHandle, const void**> data{"torch_get_const_data_ptr"};
  Function<TensorHandle, Long*> rank{"aoti_torch_get_dim"};
  Function<TensorHandle, Long**> sizes{"aoti_torch_get_sizes"};
  Function<TensorHandle, Long**> strides{"aoti_torch_get_strides"};
  Function<TensorHandle, Int*> dtype{"aoti_torch_get_dtype"};
  Function<TensorHandle, Int*> device_type{"aoti_torch_get_device_type"};
  Function<TensorHandle, Int*> device_index{"aoti_torch_get_device_index"};
  Function<Long, const Long*, const Long*, Int, Int, Int, TensorHandle*> empty{
      "aoti_torch_empty_strided"};
  Function<TensorHandle, TensorHandle, Int> copy{"aoti_torch_copy_"};
  Function<TensorHandle, Long, const Long*, const Long*, Long, TensorHandle*> reinterpret{
      "aoti_torch__reinterpret_tensor"};

  Function<std::size_t, ListHandle*> new_list{"torch_new_list_reserve_size"};
  Function<ListHandle, std::size_t*> list_size{"torch_list_size"};
  Function<ListHandle, std::size_t, Boxed*> list_item{"torch_list_get_item"};
  Function<ListHandle, Boxed> append{"torch_list_push_back"};
  Function<ListHandle> delete_list{"torch_delete_list"};

  Function<StringHandle, std::size_t*> string_length{"torch_string_length"};
  Function<StringHandle, Text*> string_data{"torch_string_c_str"};
  Function<StringHandle> delete_string{"torch_delete_string"};

  Function<std::uint32_t*> thread_count{"torch_get_num_threads"};
  Function<Long, Long, Long, void (*)(Long, Long, void*), void*> parallel_for{"torch_parallel_for"};
};

const StableAbi& abi();

}  // namespace opwright::torch
