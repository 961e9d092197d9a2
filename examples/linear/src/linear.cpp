#include "product.hpp"

namespace linear_op {
namespace {

class CpuPlan final : public Plan {
 public:
  CpuPlan(const Product& product, std::int64_t grain) : product_(product), grain_(grain) {}

  std::string policy() const override { return opwright::policy_text({{"GRAIN", grain_}}); }

  void run(const Pointers& pointers, const opwright::Context& context) const override {
    opwright::for_each_index(context, product_.output_count(), Dot{product_, pointers}, grain_);
  }

 private:
  Product product_;
  std::int64_t grain_;
};

class CpuInstance final : public Instance {
 public:
  explicit CpuInstance(const Attributes& attributes) : weights_(weights_on({}, attributes)) {}

  // GRAIN is how many outputs make it worth waking a thread.
  std::vector<opwright::Tunables> candidates(const Tensors& /*tensors*/,
                                             const Attributes& /*attributes*/) const override {
    return {{{"GRAIN", 1024}}, {{"GRAIN", 16}}};
  }

  std::unique_ptr<Plan> plan(const Tensors& tensors, const Attributes& /*attributes*/,
                             const opwright::Target& target) const override {
    return std::make_unique<CpuPlan>(
        Product(tensors, weights_), opwright::int_tunable(target.tunables, "GRAIN").value_or(1024));
  }

 private:
  opwright::Tensor weights_;
};

}  // namespace

std::unique_ptr<Instance> cpu_instance(const Attributes& attributes, opwright::Device /*device*/) {
  return std::make_unique<CpuInstance>(attributes);
}

opwright::sdk::Tuning tuning() { return {.names = {"GRAIN", "STRATEGY"}}; }

}  // namespace linear_op
