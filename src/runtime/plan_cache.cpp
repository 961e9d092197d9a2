#include "opwright/plan_cache.hpp"

#include <map>

#include "runtime/plan_table.hpp"
#include "spec/spec.hpp"

namespace opwright {
namespace {

// An entry keeps its instance alive, and with it the spec and the code whose addresses these are.
void add_node(PlanKey& key, const CallRequest& request,
              std::span<const NamedAttribute> attributes) {
  key.add(&request.op.spec());
  key.add(&request.op.implementation());
  key.add(request.device.is_cuda() ? request.device.index : -1);
  key.add(attributes);
}

}  // namespace

struct PlanCache::State {
  explicit State(std::size_t capacity) : plans(capacity) {}

  Instance instance_for(const CallRequest& request, std::span<const NamedAttribute> attributes) {
    PlanKey key;
    add_node(key, request, attributes);
    const std::string bytes(key.bytes());
    std::unique_lock lock(mutex);
    std::erase_if(instances, [](const auto& entry) { return entry.second.expired(); });
    if (auto state = instances[bytes].lock()) return Instance(std::move(state));
    lock.unlock();  // An operator may call another while it is being made.
    Attributes given;
    for (const auto& [name, value] : attributes) given.emplace(name, value);
    Instance made(request.op, given, request.device);
    lock.lock();
    instances[bytes] = made.state_;
    return made;
  }

  PlanTable plans;
  std::mutex mutex;
  /// Those that some remembered plan belongs to.
  std::map<std::string, std::weak_ptr<Instance::State>> instances;
};

PlanCache::PlanCache(std::size_t capacity) : state_(std::make_unique<State>(capacity)) {}

PlanCache::~PlanCache() = default;

Plan PlanCache::plan_for(const CallRequest& request) {
  Request call{
      request.inputs, {}, request.optional_outputs, request.threads, request.copies_inputs};
  PlanKey key;
  add_node(key, request, request.attributes);
  key.add(call);
  if (std::optional<Plan> found = state_->plans.find(key)) return *std::move(found);

  std::vector<NamedAttribute> of_node;
  std::vector<NamedAttribute> of_call;
  for (const NamedAttribute& given : request.attributes) {
    const AttributeSpec* declared = find_named(request.op.spec().attributes, given.name);
    const bool varies = declared != nullptr && declared->varies_by_call();
    (varies ? of_call : of_node).push_back(given);
  }
  call.shape_inputs = of_call;
  const Instance instance = state_->instance_for(request, of_node);
  return state_->plans.insert(key, instance.plan_uncached(call), instance.state_);
}

}  // namespace opwright
