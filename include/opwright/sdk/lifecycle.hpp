// What an operator with state or several launch policies implements. The generated instances.hpp
// names these templates `Plan` and `Instance` in the operator's namespace.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "opwright/context.hpp"

namespace opwright::sdk {

/// One launch policy for one set of shapes. Many threads and streams may run it at once.
template <typename Pointers>
class Plan {
 public:
  virtual ~Plan() = default;
  /// For reports, as "STRATEGY=rows WORKERS=3".
  virtual std::string policy() const { return {}; }
  virtual std::size_t workspace_size() const { return 0; }
  /// After each run on a GPU, opwright asks CUDA whether a launch has failed. A plan that checks
  /// every launch itself, as `gpu::Launch` does, can save that call.
  virtual bool checks_its_launches() const { return false; }
  /// Must neither allocate nor wait for the GPU, so that a CUDA graph can capture it.
  virtual void run(const Pointers& pointers, const Context& context) const = 0;
};

/// For a call whose outputs are empty.
template <typename Pointers>
class IdlePlan final : public Plan<Pointers> {
 public:
  std::string policy() const override { return "STRATEGY=idle"; }
  void run(const Pointers& /*pointers*/, const Context& /*context*/) const override {}
};

/// One node of a model, on one device. It outlives its plans, and many threads may use it at once.
/// The tensors that it is shown have no data.
template <typename Tensors, typename Attributes, typename Pointers>
class Instance {
 public:
  virtual ~Instance() = default;
  /// The tunables of each policy that is worth timing, with the default first. All must give the
  /// right answer. An empty list means that there is only the default.
  virtual std::vector<Tunables> candidates(const Tensors& /*tensors*/,
                                           const Attributes& /*attributes*/) const {
    return {};
  }
  /// With empty `target.tunables`, it must choose the default.
  virtual std::unique_ptr<Plan<Pointers>> plan(const Tensors& tensors, const Attributes& attributes,
                                               const Target& target) const = 0;
};

/// What an operator says of its tunables.
struct Tuning {
  std::vector<std::string> names;
  /// Whether the fastest candidate depends on the inputs' values. TensorRT times its tactics on
  /// arbitrary values, so it is then offered only the default.
  bool depends_on_values = false;
};

}  // namespace opwright::sdk
