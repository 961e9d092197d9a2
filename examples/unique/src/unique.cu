#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_select.cuh>
#include <opwright/plugin.cuh>
#include <opwright/sdk/cuda/check.hpp>
#include <opwright/sdk/workspace.hpp>

#include "errors.hpp"
#include "operators.hpp"

namespace unique_op {
namespace {

using opwright::gpu::check;

struct Workspace {
  explicit Workspace(int size)
      : sorted(layout.add<int>(size)), distinct(layout.add<int>(size)), count(layout.add<int>(1)) {
    std::size_t to_sort = 0;
    std::size_t to_select = 0;
    int* const none = nullptr;
    check(cub::DeviceRadixSort::SortKeys(nullptr, to_sort, none, none, size), "size a sort");
    check(cub::DeviceSelect::Unique(nullptr, to_select, none, none, none, size),
          "size a selection");
    scratch = layout.add<std::byte>(std::max(to_sort, to_select));
  }

  opwright::WorkspaceLayout layout;
  opwright::WorkspaceArray<int> sorted, distinct, count;
  opwright::WorkspaceArray<std::byte> scratch;
};

// The count stays on the GPU. A host that needs it on the CPU fetches it from `count`.
__global__ void publish(const int* distinct, const int* found, int bound, int* values, int* count,
                        opwright::gpu::FaultFlag over_the_limit) {
  const std::int64_t i = opwright::thread_index();
  if (i < min(*found, bound)) values[i] = distinct[i];
  if (i > 0) return;
  *count = min(*found, bound);
  if (*found > bound) opwright::gpu::report_fault(over_the_limit);
}

}  // namespace

std::size_t workspace_size(const Tensors& tensors, const Attributes& /*attributes*/,
                           opwright::Device device) {
  return device.is_cuda() ? Workspace(static_cast<int>(tensors.x.element_count())).layout.size()
                          : 0;
}

// A shorter vector never needs more, so TensorRT can reserve this much for the whole profile.
std::size_t workspace_bound(const Tensors& largest, const Attributes& attributes,
                            opwright::Device device) {
  return workspace_size(largest, attributes, device);
}

void cuda(const Tensors& tensors, const Attributes& /*attributes*/,
          const opwright::Context& context) {
  const auto size = static_cast<int>(tensors.x.element_count());
  const auto bound = static_cast<int>(tensors.values.element_count());
  const Workspace arrays(size);
  int* sorted = arrays.sorted.in(context.workspace);
  int* distinct = arrays.distinct.in(context.workspace);
  int* found = arrays.count.in(context.workspace);
  std::byte* scratch = arrays.scratch.in(context.workspace);
  std::size_t bytes = arrays.scratch.bytes();
  check(cub::DeviceRadixSort::SortKeys(scratch, bytes, tensors.x.as<int>(), sorted, size, 0, 32,
                                       context.stream),
        "sort");
  check(cub::DeviceSelect::Unique(scratch, bytes, sorted, distinct, found, size, context.stream),
        "select");
  publish<<<opwright::blocks_for(bound), opwright::kBlockThreads, 0, context.stream>>>(
      distinct, found, bound, tensors.values.as<int>(), tensors.count.as<int>(),
      opwright::gpu::fault_flag(context, kOverTheLimit));
}

}  // namespace unique_op
