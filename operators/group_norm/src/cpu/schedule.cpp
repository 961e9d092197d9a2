#include "cpu/schedule.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace group_norm_op {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::int64_t kNone = -1;
// Longer than a tile takes, so the thread that has it is probably not running, and needs this core.
constexpr std::chrono::microseconds kSpinTime{200};

void wait_for_release(std::atomic_ref<std::int64_t> slab) {
  const Clock::time_point deadline = Clock::now() + kSpinTime;
  while (slab == kNone) {
    if (Clock::now() < deadline) {
      hwy::Pause();
    } else {
      std::this_thread::yield();
    }
  }
}

}  // namespace

Schedule::Schedule(std::span<Entry> entries, std::int64_t slab_tiles)
    : entries_(entries), slab_tiles_(slab_tiles) {
  std::ranges::fill(entries, Entry{slab_tiles, kNone});
}

std::optional<Schedule::Task> Schedule::take() {
  const std::int64_t count = std::ssize(entries_) * slab_tiles_;
  for (std::int64_t next = second_pass_taken_; next < count; next = second_pass_taken_) {
    const std::atomic_ref released(entries_[next / slab_tiles_].released_slab);
    if (const std::int64_t slab = released; slab != kNone) {
      if (second_pass_taken_.compare_exchange_weak(next, next + 1))
        return Task{true, slab, slab_tiles_ - 1 - next % slab_tiles_};
    } else if (const std::int64_t item = first_pass_taken_++; item < count) {
      return Task{false, item / slab_tiles_, item % slab_tiles_};
    } else {
      wait_for_release(released);
    }
  }
  return std::nullopt;
}

bool Schedule::count_measured_tile(std::int64_t slab) {
  return --std::atomic_ref(entries_[slab].unmeasured_tiles) == 0;
}

void Schedule::release(std::int64_t slab) {
  std::atomic_ref(entries_[released_++].released_slab).store(slab);
}

}  // namespace group_norm_op
