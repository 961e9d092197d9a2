#pragma once

#include "opwright/kernel.hpp"

namespace opwright {

using PlanFunction = std::function<std::unique_ptr<Kernel>(const Call&, const Target&)>;

/// The code of an operator that has no state and one candidate.
inline Implementation::MakePlanner planning_with(const PlanFunction& function) {
  struct Stateless final : Planner {
    explicit Stateless(PlanFunction function) : function(std::move(function)) {}
    std::unique_ptr<Kernel> plan(const Call& call, const Target& target) const override {
      return function(call, target);
    }

    PlanFunction function;
  };
  return [function](const Attributes&, Device) { return std::make_unique<Stateless>(function); };
}

}  // namespace opwright
