#include "runtime/plan_table.hpp"

namespace opwright {

// A key may hold weights, and its plan then keeps a copy of them on a device.
constexpr std::size_t kMostKeyBytes = 256 << 20;

std::optional<Plan> PlanTable::find(const PlanKey& key) {
  const std::lock_guard lock(mutex_);
  const auto found = by_key_.find(key.bytes());
  if (found == by_key_.end()) return std::nullopt;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->plan;
}

Plan PlanTable::insert(const PlanKey& key, const Plan& plan, std::shared_ptr<const void> owner) {
  // It is destroyed after the lock is released, since that runs the operator's own code.
  std::list<Entry> forgotten;
  const std::lock_guard lock(mutex_);
  if (by_key_.contains(key.bytes())) return plan;
  entries_.push_front({std::string(key.bytes()), plan, std::move(owner)});
  by_key_.emplace(entries_.front().key, entries_.begin());
  key_bytes_ += key.bytes().size();
  while (entries_.size() > capacity_ || (key_bytes_ > kMostKeyBytes && entries_.size() > 1)) {
    key_bytes_ -= entries_.back().key.size();
    by_key_.erase(entries_.back().key);
    forgotten.splice(forgotten.end(), entries_, std::prev(entries_.end()));
  }
  return plan;
}

}  // namespace opwright
