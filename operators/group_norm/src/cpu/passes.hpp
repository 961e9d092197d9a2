// Shares the tiles of a call among threads, for its two passes.
#pragma once

#include <functional>

#include <opwright/sdk/workspace.hpp>

#include "cpu/schedule.hpp"
#include "cpu/tiling.hpp"

namespace group_norm_op {

class Passes {
 public:
  /// It is given each tile, with the moments of the whole of each of its groups.
  using SecondPass = std::function<void(const Tile&, const Moments*)>;

  Passes(const Problem& problem, const Target& target, WorkspaceLayout& workspace);

  std::string policy() const;
  cpu::Stores stores() const { return policy_.stores; }

  void run(const Pointers& pointers, const Context& context, const SecondPass& second_pass) const;

 private:
  struct Policy {
    /// Whether threads share each slab, or take whole ones.
    bool split;
    int workers;
    std::int64_t tile_size;
    cpu::Stores stores;
  };

  static Policy choose_policy(const Problem& problem, const Target& target);
  void run_slab(const Pointers& pointers, std::int64_t slab, const SecondPass& second_pass) const;
  void run_split(const Pointers& pointers, const Context& context,
                 const SecondPass& second_pass) const;
  void merge_tiles(std::int64_t slab, Moments* moments) const;

  Problem problem_;
  Policy policy_;
  Tiling tiling_;
  WorkspaceArray<Moments> partials_;
  WorkspaceArray<Schedule::Entry> schedule_;
};

/// Both passes, with `activation` in the place of the problem's own.
std::unique_ptr<Plan> cpu_plan(const Problem& problem, const Activation& activation,
                               const Target& target);

}  // namespace group_norm_op
