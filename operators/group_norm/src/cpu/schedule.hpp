#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>

namespace group_norm_op {

/// Hands out the tiles of both passes to any number of threads, with no barrier between the passes.
/// On a busy machine a barrier can cost a whole time slice, while a thread that the system has put
/// aside here holds up only one slab.
class Schedule {
 public:
  struct Entry {
    /// Of the slab with this entry's number.
    std::int64_t unmeasured_tiles;
    /// The slabs in the order of their release.
    std::int64_t released_slab;
  };

  struct Task {
    bool is_measured;
    std::int64_t slab;
    std::int64_t tile;
  };

  /// `entries` is scratch memory, with one for each slab.
  Schedule(std::span<Entry> entries, std::int64_t slab_tiles);

  /// A tile of a released slab if there is one, while that is in cache; or else one to measure; or
  /// nothing if all are taken. It waits only for tasks that other threads have begun.
  std::optional<Task> take();
  /// Whether it was the last. The caller then sees all that was written for the slab's others.
  bool count_measured_tile(std::int64_t slab);
  /// Lets the slab's second pass begin.
  void release(std::int64_t slab);

 private:
  std::span<Entry> entries_;
  std::int64_t slab_tiles_;
  std::atomic<std::int64_t> first_pass_taken_ = 0;
  std::atomic<std::int64_t> second_pass_taken_ = 0;
  std::atomic<std::int64_t> released_ = 0;
};

}  // namespace group_norm_op
