// What the host spends on one call, beyond launching a kernel. bench/README.md has the method.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <functional>
#include <opwright/opwright.hpp>

namespace opwright {
namespace {

// Few enough that the driver's queue never fills, which would time the GPU instead.
constexpr int kCallsPerBatch = 200;
constexpr int kBatches = 501;

__global__ void do_nothing() {}

struct Route {
  const char* name;
  std::function<void()> call;
  std::vector<double> microseconds;
};

// The routes take turns, so that a drift in the clock rate favours none.
void compare(const char* title, std::vector<Route> routes, Stream stream) {
  for (int batch = 0; batch < kBatches; ++batch) {
    for (Route& route : routes) {
      const auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < kCallsPerBatch; ++i) route.call();
      const std::chrono::duration<double, std::micro> spent =
          std::chrono::steady_clock::now() - start;
      route.microseconds.push_back(spent.count() / kCallsPerBatch);
      check_errors(Device::cuda(), stream);
    }
  }
  std::printf("%-32s %8s %12s\n", title, "us", "over launch");
  for (Route& route : routes) {
    std::ranges::sort(route.microseconds);
    const double median = route.microseconds[kBatches / 2];
    std::printf("  %-30s %8.2f %12.2f\n", route.name, median,
                median - routes.front().microseconds[kBatches / 2]);
  }
}

void measure(const char* name, const std::vector<TensorDesc>& descs,
             const std::vector<NamedAttribute>& attributes, Stream stream) {
  const Operator& op = find_operator(name);
  std::vector<Tensor> tensors;
  for (const TensorDesc& desc : descs) {
    const Tensor& tensor = tensors.emplace_back(desc, Device::cuda());
    cudaMemset(tensor.data, 0, tensor.storage_bytes());
  }
  cudaDeviceSynchronize();
  const std::vector<TensorView> inputs = views_of(tensors);
  PlanCache cache;
  const CallRequest request{op, inputs, attributes, {}, Device::cuda()};
  const Plan plan = cache.plan_for(request);
  const std::vector<Tensor> results = allocate_outputs(plan);
  const std::vector<TensorView> outputs = views_of(results);
  const Buffer workspace(Device::cuda(), plan.workspace_size());
  const Context context{stream, {workspace.data(), workspace.size()}};
  const auto planner = op.implementation().cuda(plan.call().attributes, Device::cuda());
  const auto kernel = planner->plan(plan.call(), {Device::cuda(), {}, 1});

  compare(name,
          {{"an empty kernel", [&] { do_nothing<<<1, 32, 0, stream>>>(); }},
           {"the operator's kernel", [&] { kernel->run(inputs, outputs, context); }},
           {"Plan::run", [&] { plan.run(inputs, outputs, context); }},
           {"PlanCache, run_with_workspace",
            [&] { run_with_workspace(cache.plan_for(request), inputs, outputs, stream); }}},
          stream);
  std::printf("  %s, %zu bytes of workspace\n", plan.policy().c_str(), plan.workspace_size());
}

}  // namespace
}  // namespace opwright

int main() {
  using namespace opwright;
  cudaStream_t stream = nullptr;
  if (const cudaError_t status = cudaStreamCreate(&stream); status != cudaSuccess) {
    std::fprintf(stderr, "this benchmark needs a GPU: %s\n", cudaGetErrorString(status));
    return 1;
  }
  const auto half = [](const Dims& shape) { return TensorDesc(DType::float16, shape); };
  measure("GroupNorm", {half({1, 8, 8, 64}), half({64}), half({64})}, {{"groups", 32}}, stream);
  measure("CropAndResizeDynamic", {half({1, 4, 16, 16}), {DType::float32, {1, 2, 4}}},
          {{"crop_height", 7}, {"crop_width", 7}}, stream);
  measure("ScatterElements", {half({16, 64}), {DType::int64, {16, 8}}, half({16, 8})},
          {{"axis", 1}, {"reduction", "add"}}, stream);
  // Large enough for its blocks to cooperate, so its plan has a workspace.
  measure("GroupNorm", {half({1, 64, 64, 320}), half({320}), half({320})}, {{"groups", 32}},
          stream);
}
