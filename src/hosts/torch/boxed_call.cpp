#include "hosts/torch/boxed_call.hpp"

#include <bit>

#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "hosts/torch/boxed_arguments.hpp"
#include "hosts/torch/threads.hpp"

namespace opwright::torch {
namespace {

void warn(const char* message) {
  using Warn = void(const char* function, const char* file, std::uint32_t line, const char* text);
  reinterpret_cast<Warn*>(find_symbol("aoti_torch_warn"))("operator()", "opwright", 0, message);
}

class BoxedCall final : public ArrayCall {
 public:
  BoxedCall(const Signature& signature, std::span<const OwnedTensor> inputs)
      : ArrayCall(signature), inputs_(inputs) {}

  Boxed release_result(bool is_list) {
    if (!is_list) return std::bit_cast<Boxed>(outputs_.front().release());
    ListHandle list = nullptr;
    abi().new_list(outputs_.size(), &list);
    for (OwnedTensor& output : outputs_) abi().append(list, std::bit_cast<Boxed>(output.release()));
    return std::bit_cast<Boxed>(list);
  }

 private:
  std::optional<TensorView> view_input(std::size_t input) override {
    return inputs_[input] ? std::optional(view_of(inputs_[input])) : std::nullopt;
  }

  TensorView copy_input(std::size_t input, const TensorDesc& desc) override {
    const OwnedTensor& copy = temporaries_.emplace_back(empty(desc, device()));
    abi().copy(copy.get(), inputs_[input].get(), 0);
    return view_of(copy);
  }

  TensorView add_output(const TensorDesc& desc) override {
    return view_of(outputs_.emplace_back(empty(desc, device())));
  }

  void trim_output(std::size_t position, const TensorDesc& desc) override {
    outputs_[position] = reinterpreted(outputs_[position], desc);
  }

  void* allocate_scratch(const TensorDesc& desc) override {
    return view_of(temporaries_.emplace_back(empty(desc, device()))).data;
  }

  // A GPU's report arrives after the call that caused it, and this call may be somebody else's.
  Stream open_stream() override {
    static const Function<std::int32_t, void**> kCurrentStream("aoti_torch_get_current_cuda_stream",
                                                               "libtorch_cuda.so");
    void* stream = nullptr;
    kCurrentStream(device().index, &stream);
    try {
      gpu::throw_reported_fault(device().index, static_cast<Stream>(stream));
    } catch (const Error& error) {
      warn(error.what());
    }
    return static_cast<Stream>(stream);
  }

  ThreadPool& threads() const override { return thread_pool(); }
  // The stable interface does not show PyTorch's switch.
  bool is_deterministic() const override { return false; }

  std::span<const OwnedTensor> inputs_;
  std::vector<OwnedTensor> outputs_;
  std::vector<OwnedTensor> temporaries_;
};

}  // namespace

void BoxedOperator::operator()(Boxed* stack) {
  const bool has_owner = overload_ == Overload::instance;
  const OwnedTensor owner = has_owner ? take_tensor(stack[0]) : nullptr;
  const BoxedArguments arguments(signature_, has_owner ? stack + 1 : stack);
  BoxedCall call(signature_, arguments.inputs());
  call.prepare(arguments.inputs().size(), arguments,
               owner ? &node_of(view_of(owner), arguments) : nullptr);
  call.run();
  call.trim();
  stack[0] = call.release_result(signature_.spec().outputs.size() != 1);
}

ArrayNode& BoxedOperator::node_of(const TensorView& owner, const Arguments& arguments) {
  const Attribute identity = attribute_from(owner);
  const std::lock_guard lock(mutex_);
  return nodes_.try_emplace(identity.as_ints(), signature_, arguments).first->second;
}

}  // namespace opwright::torch
