#include "opwright/plan_cache.hpp"

#include <fmt/format.h>

#include <cstring>
#include <list>
#include <mutex>
#include <unordered_map>

#include "spec/bind.hpp"

namespace opwright {
namespace {

bool is_left_out(const TensorView& view) { return view.data == nullptr && view.rank() == 0; }

// All that a plan depends on, as bytes. Each list starts with its length, so two different
// requests never give the same ones.
class Key {
 public:
  explicit Key(const CallRequest& request) {
    const Implementation& code = request.op.implementation();
    add(&request.op.spec());
    add(request.device.is_cuda() ? code.plan_cuda : code.plan_cpu);
    add(request.device.is_cuda() ? request.device.index : -1);
    add(request.threads);
    add(request.copies_inputs);
    add(request.inputs.size());
    for (const TensorView& input : request.inputs) {
      add(is_left_out(input) ? -1 : static_cast<int>(input.dtype));
      add(input.shape);
      add(input.strides);
    }
    add(request.attributes.size());
    for (const auto& [name, attribute] : request.attributes) {
      add(name);
      add(static_cast<char>(attribute.value().index()));
      std::visit([this](const auto& value) { add(value); }, attribute.value());
      add(attribute.shape());
    }
    for (const std::string_view name : request.optional_outputs) add(name);
  }

  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }

 private:
  template <typename T>
  void add(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      append(static_cast<const void*>(&value), sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    } else {
      add(static_cast<std::uint32_t>(value.size()));
      if (!value.empty()) append(value.data(), value.size() * sizeof(*value.data()));
    }
  }

  void append(const void* data, std::size_t size) {
    bytes_.resize(bytes_.size() + size);
    std::memcpy(bytes_.end() - size, data, size);
  }

  fmt::basic_memory_buffer<char, 2048> bytes_;
};

Plan make_plan(const CallRequest& request) {
  std::vector<std::optional<TensorDesc>> inputs;
  for (const TensorView& input : request.inputs) {
    inputs.push_back(is_left_out(input) ? std::nullopt : std::optional<TensorDesc>(input));
  }
  Attributes attributes;
  for (const auto& [name, value] : request.attributes) attributes.emplace(name, value);
  const Call call = bind_call(request.op.spec(), std::move(inputs), attributes,
                              {request.optional_outputs.begin(), request.optional_outputs.end()},
                              request.copies_inputs ? Strides::replace : Strides::refuse);
  return request.op.plan(call, {.device = request.device, .threads = request.threads});
}

}  // namespace

struct PlanCache::State {
  struct Entry {
    std::string key;
    /// Keeps alive the spec whose address is in the key.
    Operator op;
    Plan plan;
  };

  std::size_t capacity = 0;
  std::mutex mutex;
  /// The most recently used first.
  std::list<Entry> entries;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key;
};

PlanCache::PlanCache(std::size_t capacity) : state_(std::make_unique<State>()) {
  state_->capacity = capacity;
}

PlanCache::~PlanCache() = default;

Plan PlanCache::plan_for(const CallRequest& request) {
  auto& [capacity, mutex, entries, by_key] = *state_;
  const Key key(request);
  std::unique_lock lock(mutex);
  if (const auto found = by_key.find(key.bytes()); found != by_key.end()) {
    entries.splice(entries.begin(), entries, found->second);
    return found->second->plan;
  }
  lock.unlock();  // Planning is slow, and other threads' hits must not wait for it.
  Plan plan = make_plan(request);
  lock.lock();
  if (by_key.contains(key.bytes())) return plan;
  entries.push_front({std::string(key.bytes()), request.op, plan});
  by_key.emplace(entries.front().key, entries.begin());
  if (entries.size() > capacity) {
    by_key.erase(entries.back().key);
    entries.pop_back();
  }
  return plan;
}

}  // namespace opwright
