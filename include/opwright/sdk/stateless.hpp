#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "opwright/sdk/lifecycle.hpp"

namespace opwright::sdk {

/// The instance of an operator that keeps nothing between plans, and has the same candidates for
/// every call. `planner` is never shown a call for which `is_idle` holds.
template <typename Tensors, typename Attributes, typename Pointers>
std::unique_ptr<Instance<Tensors, Attributes, Pointers>> stateless_instance(
    std::unique_ptr<Plan<Pointers>> (*planner)(const Tensors&, const Attributes&, const Target&),
    bool (*is_idle)(const Tensors&), std::vector<Tunables> candidates = {}) {
  struct Stateless final : Instance<Tensors, Attributes, Pointers> {
    std::vector<Tunables> candidates(const Tensors& /*tensors*/,
                                     const Attributes& /*attributes*/) const override {
      return listed;
    }

    std::unique_ptr<Plan<Pointers>> plan(const Tensors& tensors, const Attributes& attributes,
                                         const Target& target) const override {
      if (has_nothing_to_do(tensors)) return std::make_unique<IdlePlan<Pointers>>();
      return make_plan(tensors, attributes, target);
    }

    decltype(planner) make_plan;
    decltype(is_idle) has_nothing_to_do;
    std::vector<Tunables> listed;
  };
  auto instance = std::make_unique<Stateless>();
  instance->make_plan = planner;
  instance->has_nothing_to_do = is_idle;
  instance->listed = std::move(candidates);
  return instance;
}

}  // namespace opwright::sdk
