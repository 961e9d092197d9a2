// Carries the fitted constants of an estimate of time from the GPU that was measured to others.
#pragma once

#include <cstdlib>
#include <span>
#include <string_view>

namespace opwright::gpu {

/// A whole GPU, whatever part of it a context has.
struct Card {
  std::string_view name;
  int compute_capability = 0;
  int multiprocessors = 0;
  /// The peak of its memory, or 0 if the driver does not tell.
  double bytes_per_second = 0;
};

/// Throws, and says why, if there is no such GPU.
Card card_of(int device);

/// Whether `card` has the name of `model` in its own, as whole words.
bool is_model(const Card& card, const Card& model);

/// How many times as long a byte of memory takes.
struct Slowdown {
  double of_whole = 1;
  /// While they all share the memory.
  double of_multiprocessor = 1;
};

/// On `card`, beside `measured`. Both are exactly 1 on the same model.
Slowdown memory_slowdown(const Card& card, const Card& measured);

/// Constants, and the GPU that they were fitted on.
template <typename Costs>
struct CostTable {
  Card card;
  Costs costs;
};

/// That of the same model, or else the first of those that are nearest in compute capability.
template <typename Costs>
const CostTable<Costs>& nearest_table(std::span<const CostTable<Costs>> tables, const Card& card) {
  const auto distance = [&](const CostTable<Costs>& table) {
    if (is_model(card, table.card)) return -1;
    return std::abs(card.compute_capability - table.card.compute_capability);
  };
  const CostTable<Costs>* nearest = &tables.front();
  for (const CostTable<Costs>& table : tables) {
    if (distance(table) < distance(*nearest)) nearest = &table;
  }
  return *nearest;
}

}  // namespace opwright::gpu
