// A call from an array library, which has no nodes and leaves allocating the outputs to the callee.
#pragma once

#include <map>
#include <mutex>

#include "runtime/signature.hpp"

namespace opwright {

/// What a model's node is to other runtimes: fixed attributes, and an instance for each device.
class ArrayNode {
 public:
  ArrayNode(const Signature& signature, const Arguments& arguments)
      : op_(signature.op()), attributes_(signature.node_attributes(arguments)) {}

  const Instance& instance(Device device, bool is_deterministic);

 private:
  Operator op_;
  Attributes attributes_;
  std::mutex mutex_;
  std::map<std::tuple<DeviceKind, int, bool>, Instance> instances_;
};

/// Runs on the device of the first input, with the library's stream, threads and memory. An input
/// is copied only if the operator cannot take its strides. A subclass owns the arrays, and may free
/// them while a GPU still uses them, because allocators reuse memory in stream order.
class ArrayCall {
 public:
  explicit ArrayCall(const Signature& signature) : signature_(signature) {}
  virtual ~ArrayCall() = default;

  /// Plans, and allocates. With a node, the arguments' attributes are not read.
  void prepare(std::size_t input_count, const Arguments& arguments, ArrayNode* node);
  /// The only step that calls none of the subclass's functions, so it can do without a lock.
  void run();
  /// Cuts the outputs whose size depends on data down to that size.
  void trim();

 protected:
  Device device() const { return device_; }

  /// Nothing for one that is left out.
  virtual std::optional<TensorView> view_input(std::size_t input) = 0;
  /// Each `desc` has no gaps.
  virtual TensorView copy_input(std::size_t input, const TensorDesc& desc) = 0;
  virtual TensorView add_output(const TensorDesc& desc) = 0;
  /// Replaces the output that was added at `position` with a row-major view of its start.
  virtual void trim_output(std::size_t position, const TensorDesc& desc) = 0;
  virtual void* allocate_scratch(const TensorDesc& desc) = 0;
  /// For a GPU. It is also where the library reports what earlier kernels have found.
  virtual Stream open_stream() = 0;
  virtual ThreadPool& threads() const = 0;
  /// Whether the user has asked the library for the same bits on every run.
  virtual bool is_deterministic() const = 0;

 private:
  void view_inputs(std::size_t count);
  Plan find_plan(const Arguments& arguments, ArrayNode* node) const;
  std::span<std::byte> allocate_workspace(std::size_t size);

  const Signature& signature_;
  Device device_;
  std::vector<TensorView> inputs_;
  std::vector<TensorView> outputs_;
  std::optional<Plan> plan_;
  Context context_;
};

}  // namespace opwright
