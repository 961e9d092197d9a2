#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "opwright/thread_pool.hpp"

namespace opwright::cpu {

/// Threads that help whoever calls `run`. A caller works through its own tasks and never waits for
/// a thread to become free, so calls may overlap and nest.
class WorkerPool final : public ThreadPool {
 public:
  /// Threads start when a run first has tasks for them.
  explicit WorkerPool(int size) : size_(size) {}
  ~WorkerPool() override { stop(); }

  int size() const override { return size_; }
  void run(std::int64_t count, Task task, void* state) override;

  /// Ends the threads. From then on each caller runs its tasks alone.
  void stop();

 private:
  struct Job;

  void open(Job& job);
  void close(Job& job);
  void start_threads(std::size_t count);
  void serve();
  Job* wait_for_job();

  const int size_;
  std::mutex mutex_;
  std::condition_variable job_opened_;
  std::condition_variable helper_left_;
  std::vector<std::thread> threads_;
  bool is_stopped_ = false;
  Job* newest_job_ = nullptr;
  /// How many more helpers the open jobs can use. Written under the mutex, and polled without it.
  std::atomic<int> vacancies_ = 0;
  std::atomic<int> sleeping_callers_ = 0;
};

/// OPWRIGHT_NUM_THREADS if it is set, and otherwise the number of CPUs that this thread may use.
int default_thread_count();

}  // namespace opwright::cpu
