#pragma once

#include <cstdint>

namespace opwright {

/// Where CPU kernels run. A host that has threads of its own lends them through this.
class ThreadPool {
 public:
  using Task = void (*)(void* state, std::int64_t index);

  virtual ~ThreadPool() = default;
  /// How many tasks can run at once, counting the caller.
  virtual int size() const = 0;
  /// Runs `task(state, i)` for each i in [0, count), in any order, and waits. Tasks do not throw.
  virtual void run(std::int64_t count, Task task, void* state) = 0;
};

/// opwright's own pool, which any number of threads may use at once.
ThreadPool& default_thread_pool();

}  // namespace opwright
