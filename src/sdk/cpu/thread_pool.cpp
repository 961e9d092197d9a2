#include "opwright/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "opwright/sdk/cpu/parallel.hpp"
#include "sdk/cpu/worker_pool.hpp"

namespace opwright {
namespace {

// Never destroyed, since other threads may be running kernels while the process exits.
cpu::WorkerPool* shared_pool = nullptr;

ThreadPool& create_shared_pool() {
  shared_pool = new cpu::WorkerPool(cpu::default_thread_count());
  // A forked child has none of the threads, and perhaps a locked mutex, so it starts afresh.
  pthread_atfork(nullptr, nullptr, [] { std::construct_at(shared_pool, shared_pool->size()); });
  // This also runs when a plugin library is unloaded, and its threads must not outlive their code.
  std::atexit([] { shared_pool->stop(); });
  return *shared_pool;
}

}  // namespace

int cpu::default_thread_count() {
  const char* setting = std::getenv("OPWRIGHT_NUM_THREADS");
  if (setting != nullptr && !trim(setting).empty()) {
    const std::int64_t count = parse_int(trim(setting)).value_or(0);
    if (count < 1 || count > kMaxWorkers) {
      refuse("OPWRIGHT_NUM_THREADS must be a whole number from 1 to {}, not '{}'", kMaxWorkers,
             setting);
    }
    return static_cast<int>(count);
  }
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
  return std::clamp<int>(std::thread::hardware_concurrency(), 1, kMaxWorkers);
}

ThreadPool& default_thread_pool() {
  static ThreadPool& pool = create_shared_pool();
  return pool;
}

}  // namespace opwright
