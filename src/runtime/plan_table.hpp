// The plan cache: keys, and the plans that were used most recently.
#pragma once

#include <fmt/format.h>

#include <cstring>
#include <list>
#include <mutex>
#include <unordered_map>

#include "opwright/instance.hpp"

namespace opwright {

inline bool is_left_out(const TensorView& view) { return view.data == nullptr && view.rank() == 0; }

/// All that a plan depends on, as bytes. Each list starts with its length, so two different
/// requests never give the same ones.
class PlanKey {
 public:
  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }

  template <typename T>
  void add(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      append(static_cast<const void*>(&value), sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    } else {
      add(static_cast<std::uint32_t>(value.size()));
      if constexpr (!std::is_scalar_v<typename T::value_type>) {
        for (const auto& item : value) add(item);
      } else if (!value.empty()) {
        append(value.data(), value.size() * sizeof(*value.data()));
      }
    }
  }

  void add(const TensorView& view) {
    add(is_left_out(view) ? -1 : static_cast<int>(view.dtype));
    add(view.shape);
    add(view.strides);
  }

  void add(const std::optional<TensorDesc>& given) {
    add(given.has_value());
    if (!given) return;
    add(given->dtype);
    add(given->shape);
    add(given->strides);
    add(given->lanes);
    add(given->vector_axis);
    add(given->scale);
  }

  void add(const Attribute& attribute) {
    add(static_cast<char>(attribute.value().index()));
    std::visit([this](const auto& value) { add(value); }, attribute.value());
    add(attribute.shape());
  }

  void add(const NamedAttribute& attribute) {
    add(attribute.name);
    add(attribute.value);
  }

  void add(const Request& request) {
    add(request.threads);
    add(request.copies_inputs);
    add(request.inputs);
    add(request.shape_inputs);
    add(request.optional_outputs);
  }

 private:
  void append(const void* data, std::size_t size) {
    bytes_.resize(bytes_.size() + size);
    std::memcpy(bytes_.end() - size, data, size);
  }

  fmt::basic_memory_buffer<char, 2048> bytes_;
};

/// Safe from many threads at once.
class PlanTable {
 public:
  explicit PlanTable(std::size_t capacity) : capacity_(capacity) {}

  std::optional<Plan> find(const PlanKey& key);
  /// Forgets the least recently used plan if there is no room. `owner` lives as long as the entry.
  Plan insert(const PlanKey& key, const Plan& plan, std::shared_ptr<const void> owner = {});

 private:
  struct Entry {
    std::string key;
    Plan plan;
    std::shared_ptr<const void> owner;
  };

  std::size_t capacity_;
  std::size_t key_bytes_ = 0;
  std::mutex mutex_;
  /// The most recently used first.
  std::list<Entry> entries_;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_;
};

}  // namespace opwright
