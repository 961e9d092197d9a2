#include "cpu/edges.hpp"

#include <string>

#include <opwright/sdk/cpu/parallel.hpp>

namespace gather_scatter_op {
namespace {

template <typename Body>
void with_indices(const EdgeList& list, Body body) {
  const auto as = [&]<typename Index>(Index /*type*/) {
    body(static_cast<const Index*>(list.pointers.sources),
         static_cast<const Index*>(list.pointers.targets));
  };
  list.problem.has_wide_indices ? as(std::int64_t{}) : as(std::int32_t{});
}

// Inside a template, Clang 14 cannot designate a member of an anonymous union.
Edge numbered(int source, int row, int number) {
  return {.source = source, .row = row, .number = number};
}

// Calls `body(tile, edge)`, where the edge has its number.
template <typename Body>
void for_each_numbered(const EdgeList& list, cpu::Range range, Body body) {
  with_indices(list, [&](const auto* sources, const auto* targets) {
    // These copies stay in registers, whatever the body writes.
    const Rows source_rows = list.problem.sources;
    const Rows target_rows = list.problem.targets;
    const int bits = list.tile_bits;
    for (auto at = static_cast<int>(range.first); at < range.end(); ++at) {
      const int source = source_rows.find(sources[at]);
      const int target = target_rows.find(targets[at]);
      if ((source | target) < 0) continue;
      const int tile = target >> bits;
      body(tile, numbered(source, target - (tile << bits), at));
    }
  });
}

// The same, with a weight in the place of the number unless there are several heads.
template <typename Body>
void for_each_edge(const EdgeList& list, cpu::Range range, Body body) {
  const auto weighted = [&](auto weight_of) {
    for_each_numbered(list, range, [&](int tile, Edge edge) {
      edge.weight = weight_of(edge.number);
      body(tile, edge);
    });
  };
  if (list.problem.heads > 1) return for_each_numbered(list, range, body);
  if (list.problem.heads == 0) return weighted([](int /*number*/) { return 1.0F; });
  dispatch_float(list.problem.dtype, [&]<typename T>(std::type_identity<T>) {
    const auto* weights = static_cast<const T*>(list.pointers.weights);
    weighted([=](int number) { return static_cast<float>(weights[number]); });
  });
}

void check_index(const std::string& name, std::int64_t index, const std::string& indexed,
                 Rows rows) {
  if (rows.find(index) >= 0) return;
  throw Error(ErrorKind::refused,
              "the indices in " + name + " include " + std::to_string(index) + ", but " + indexed +
                  " has " + std::to_string(rows.count) + " rows" +
                  (index < rows.lowest_index && index >= -rows.count ? ", counted from 0" : ""));
}

}  // namespace

void EdgeList::count(cpu::Range range, int* counts) const {
  for_each_numbered(*this, range, [=](int tile, Edge /*edge*/) { ++counts[tile]; });
}

void EdgeList::place(cpu::Range range, int* cursors, Edge* edges) const {
  // The hardware does not follow so many streams, and a store that misses holds up the rest.
  constexpr std::uintptr_t kAheadBytes = 64;
  for_each_edge(*this, range, [=](int tile, Edge edge) {
    Edge* place = edges + cursors[tile]++;
    *place = edge;
    hwy::Prefetch(reinterpret_cast<Edge*>(reinterpret_cast<std::uintptr_t>(place) + kAheadBytes));
  });
}

std::span<const Edge> EdgeList::read(cpu::Range range, Edge* edges) const {
  Edge* end = edges;
  for_each_edge(*this, range, [&](int /*tile*/, Edge edge) { *end++ = edge; });
  return {edges, end};
}

void EdgeList::refuse() const {
  with_indices(*this, [&](const auto* sources, const auto* targets) {
    for (int at = 0; at < problem.edges; ++at) {
      check_index("sources", sources[at], "x", problem.sources);
      check_index("targets", targets[at], "data", problem.targets);
    }
  });
  throw Error(ErrorKind::refused, "the indices changed during the call");
}

}  // namespace gather_scatter_op
