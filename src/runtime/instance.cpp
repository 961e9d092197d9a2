#include "opwright/instance.hpp"

#include "core/fail.hpp"
#include "core/gpu.hpp"
#include "runtime/plan_table.hpp"
#include "runtime/recording.hpp"
#include "runtime/tuning.hpp"
#include "spec/attribute_values.hpp"
#include "spec/bind.hpp"

namespace opwright {
namespace {

constexpr std::size_t kRememberedPlans = 128;

Attributes checked_attributes(const OpSpec& spec, const Attributes& given) {
  return naming_operator(spec, [&] {
    for (const AttributeSpec* input : shape_inputs_of(spec)) {
      if (given.contains(input->name))
        refuse("'{}' is a shape input, so it belongs to a call and not to an instance",
               input->name);
    }
    return bind_attributes(spec, given);
  });
}

std::unique_ptr<Planner> make_planner(const Operator& op, const Attributes& attributes,
                                      Device device) {
  if (device.is_cuda()) gpu::properties(device.index);  // Says why, if there is no such GPU.
  const Implementation::MakePlanner& make = op.implementation().planner_for(device.kind);
  if (!make) {
    fail(ErrorKind::unavailable, "{} has no kernel for {}: it is not implemented, or was not built",
         op.name(), to_string(device));
  }
  return make(attributes, device);
}

void check_call(const Instance& instance, const Call& call) {
  const OpSpec& spec = instance.op().spec();
  check_bound_by(spec, call);
  // A NaN is not equal to itself, but prints as itself. A tensor prints without its shape.
  const auto is_same = [](const auto& a, const auto& b) {
    return a == b || (a.first == b.first && a.second.shape() == b.second.shape() &&
                      to_string(a.second) == to_string(b.second));
  };
  if (!std::ranges::equal(node_attributes(spec, call.attributes),
                          node_attributes(spec, instance.attributes()), is_same))
    refuse("{}: the call was bound with other attributes than those of the instance", spec.name);
}

}  // namespace

struct Instance::State {
  State(const Operator& op, const Attributes& given, Device device)
      : op(op),
        attributes(checked_attributes(op.spec(), given)),
        device(device),
        planner(make_planner(op, attributes, device)) {}

  int threads_or_default(int threads) const {
    if (threads < 0) refuse("{}: cannot plan for {} threads", op.name(), threads);
    if (threads > 0) return threads;
    return device.is_cuda() ? 1 : default_thread_pool().size();
  }

  Plan plan(const Call& call, const Tunables& tunables, int threads) const {
    return {op.spec(), call, device,
            planner->plan(call, {device, tunables, threads_or_default(threads)}), planner};
  }

  Operator op;
  Attributes attributes;
  Device device;
  std::shared_ptr<const Planner> planner;
  PlanTable plans{kRememberedPlans};
};

Instance::Instance(const Operator& op, const Attributes& attributes, Device device)
    : state_(std::make_shared<State>(op, attributes, device)) {}

const Operator& Instance::op() const { return state_->op; }
const Attributes& Instance::attributes() const { return state_->attributes; }
Device Instance::device() const { return state_->device; }

std::vector<Tunables> Instance::candidates(const Call& call) const {
  check_call(*this, call);
  std::vector<Tunables> listed = state_->planner->candidates(call);
  if (listed.empty()) listed.emplace_back();
  return listed;
}

std::optional<std::size_t> Instance::workspace_bound(const Call& largest) const {
  check_bound_by(op().spec(), largest);
  return state_->planner->workspace_bound(largest);
}

Plan Instance::plan(const Call& call, const Tunables& tunables, int threads) const {
  check_call(*this, call);
  Plan plan = state_->plan(call, tunables, threads);
  if (!tunables.empty()) return plan;
  record_call(op(), call);
  return tuned_plan(*this, plan, state_->threads_or_default(threads)).value_or(plan);
}

Plan Instance::plan_uncached(const Request& request) const {
  InputDescs inputs;
  for (const TensorView& input : request.inputs)
    inputs.push_back(is_left_out(input) ? std::nullopt : std::optional<TensorDesc>(input));
  Attributes given = attributes();
  for (const auto& [name, value] : request.shape_inputs) given[std::string(name)] = value;
  return plan(bind_call(op().spec(), std::move(inputs), given,
                        {request.optional_outputs.begin(), request.optional_outputs.end()},
                        request.copies_inputs ? Strides::replace : Strides::refuse),
              {}, request.threads);
}

Plan Instance::plan_for(const Request& request) const {
  PlanKey key;
  key.add('r');
  key.add(request);
  if (std::optional<Plan> found = state_->plans.find(key)) return *std::move(found);
  return state_->plans.insert(key, plan_uncached(request));
}

Plan Instance::plan_for(const Call& call, std::int32_t candidate) const {
  check_call(*this, call);
  PlanKey key;
  key.add('c');
  key.add(candidate);
  key.add(call.inputs);
  key.add(call.outputs);
  if (std::optional<Plan> found = state_->plans.find(key)) return *std::move(found);
  const std::vector<Tunables> listed = candidate != 0 ? candidates(call) : std::vector<Tunables>();
  const auto chosen = std::ranges::find(listed, candidate, candidate_id);
  // Its caller does its own timing, so no tuning file may take the default's place.
  return state_->plans.insert(key,
                              state_->plan(call, chosen != listed.end() ? *chosen : Tunables(), 0));
}

// Engines store it, so this is FNV-1a and not std::hash, which may change.
std::int32_t candidate_id(const Tunables& tunables) {
  std::uint32_t hash = 2166136261;
  for (const auto& [name, value] : tunables) {
    for (const unsigned char c : fmt::format("{}={} ", name, to_string(value)))
      hash = (hash ^ c) * 16777619;
  }
  return static_cast<std::int32_t>(hash % INT32_MAX) + 1;
}

}  // namespace opwright
