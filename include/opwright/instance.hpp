#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "opwright/operator.hpp"

namespace opwright {

struct NamedAttribute {
  std::string_view name;
  Attribute value;
};

/// A call of an instance as it arrives. It borrows everything, so making one allocates nothing.
struct Request {
  /// In the spec's order, with `TensorView()` for an optional one that is left out.
  Views inputs;
  std::span<const NamedAttribute> shape_inputs;
  std::span<const std::string_view> optional_outputs;
  /// As in Target.
  int threads = 0;
  /// Plans for the nearest layout that is allowed and has no padding, whatever the strides. The
  /// caller then copies each input that differs from the plan's.
  bool copies_inputs = false;
};

/// One node of a model, on one device. It owns what the operator makes once, such as uploaded
/// weights, until its last copy and its last plan are gone. Safe from many threads at once.
class Instance {
 public:
  /// Refuses attributes that break the spec. Throws `unavailable` if the device or its kernel is
  /// missing.
  Instance(const Operator& op, const Attributes& attributes, Device device = {});

  const Operator& op() const;
  /// With defaults filled in.
  const Attributes& attributes() const;
  Device device() const;

  /// Each of these three takes a call that was bound with this instance's attributes.
  /// The policies that are worth timing. There is at least one, and the first is the default.
  std::vector<Tunables> candidates(const Call& call) const;
  /// Enough for every candidate of every call with no larger extents, if the operator states that.
  std::optional<std::size_t> workspace_bound(const Call& largest) const;
  Plan plan(const Call& call, const Tunables& tunables = {}, int threads = 0) const;

  /// Binds and plans, unless it has lately done so for the same types, shapes and strides. Then it
  /// allocates nothing.
  Plan plan_for(const Request& request) const;
  /// The same for a call that is bound already, and for the candidate whose `candidate_id` is
  /// given. If the call has no such candidate, it gets the default.
  Plan plan_for(const Call& call, std::int32_t candidate) const;

 private:
  friend class PlanCache;
  struct State;
  explicit Instance(std::shared_ptr<State> state) : state_(std::move(state)) {}
  Plan plan_uncached(const Request& request) const;

  std::shared_ptr<State> state_;
};

/// A positive number that stands for these tunables in every release and on every machine.
std::int32_t candidate_id(const Tunables& tunables);

}  // namespace opwright
