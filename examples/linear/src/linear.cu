#include <opwright/plugin.cuh>
#include <opwright/sdk/per_stream.hpp>

#include "cublas.hpp"
#include "product.hpp"

namespace linear_op {
namespace {

using Handles = opwright::sdk::PerStream<Handle>;

// With a workspace from the host, cuBLAS allocates nothing while it runs.
constexpr std::size_t kCublasWorkspace = 4 << 20;

class CublasPlan final : public Plan {
 public:
  CublasPlan(const Product& product, const Handles& handles)
      : product_(product), handles_(handles) {}

  std::string policy() const override { return "STRATEGY=cublas"; }
  std::size_t workspace_size() const override { return kCublasWorkspace; }

  void run(const Pointers& pointers, const opwright::Context& context) const override {
    const Cublas& cublas = Cublas::get();
    const auto multiply = [&](const Handle& handle) {
      const auto [weights, columns, depth, rows] = product_;
      const float one = 1;
      const float zero = 0;
      cublas.check(cublas.set_stream(handle, context.stream));
      cublas.check(cublas.set_workspace(handle, context.workspace.data(), kCublasWorkspace));
      // cuBLAS is column-major, so it computes the transpose of y.
      cublas.check(cublas.sgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, columns, rows, depth, &one,
                                weights, depth, static_cast<const float*>(pointers.x), depth, &zero,
                                static_cast<float*>(pointers.y), columns));
    };
    if (product_.output_count() > 0) handles_.use(context.stream, multiply, cublas);
  }

 private:
  Product product_;
  const Handles& handles_;
};

class DirectPlan final : public Plan {
 public:
  explicit DirectPlan(const Product& product) : product_(product) {}

  std::string policy() const override { return "STRATEGY=direct"; }

  void run(const Pointers& pointers, const opwright::Context& context) const override {
    opwright::launch_for_each_index(context, product_.output_count(), Dot{product_, pointers});
  }

 private:
  Product product_;
};

class CudaInstance final : public Instance {
 public:
  CudaInstance(const Attributes& attributes, opwright::Device device)
      : weights_(weights_on(device, attributes)) {}

  std::vector<opwright::Tunables> candidates(const Tensors& /*tensors*/,
                                             const Attributes& /*attributes*/) const override {
    return {{{"STRATEGY", "cublas"}}, {{"STRATEGY", "direct"}}};
  }

  std::unique_ptr<Plan> plan(const Tensors& tensors, const Attributes& /*attributes*/,
                             const opwright::Target& target) const override {
    const Product product(tensors, weights_);
    if (opwright::forced_strategy(target.tunables) == "direct")
      return std::make_unique<DirectPlan>(product);
    return std::make_unique<CublasPlan>(product, handles_);
  }

 private:
  opwright::Tensor weights_;
  Handles handles_;
};

}  // namespace

std::unique_ptr<Instance> cuda_instance(const Attributes& attributes, opwright::Device device) {
  Cublas::get();  // A missing cuBLAS then fails the model's load, and not its first run.
  return std::make_unique<CudaInstance>(attributes, device);
}

std::size_t workspace_bound(const Tensors& /*largest*/, const Attributes& /*attributes*/,
                            opwright::Device /*device*/) {
  return kCublasWorkspace;
}

}  // namespace linear_op
