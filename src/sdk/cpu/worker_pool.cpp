#include "sdk/cpu/worker_pool.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <chrono>
#include <exception>

namespace opwright::cpu {
namespace {

// Long enough to bridge the phases of a kernel, and about what a sleep and a wake-up cost.
constexpr std::chrono::microseconds kSpinTime{50};

template <typename Condition>
bool spin_until(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    hwy::Pause();
  }
  return true;
}

}  // namespace

// Lives on its caller's stack, and is in the pool's list while it is open.
struct WorkerPool::Job {
  void run_tasks() {
    for (std::int64_t index = next++; index < count; index = next++) task(state, index);
  }

  Task task;
  void* state;
  std::int64_t count;
  int vacancies;
  Job* older = nullptr;
  std::atomic<std::int64_t> next = 0;
  std::atomic<int> helpers = 0;
};

void WorkerPool::run(std::int64_t count, Task task, void* state) {
  Job job{task, state, count, static_cast<int>(std::min<std::int64_t>(count, size_) - 1)};
  const bool wants_help = job.vacancies > 0;
  if (wants_help) open(job);
  job.run_tasks();
  if (wants_help) close(job);
}

void WorkerPool::stop() {
  std::vector<std::thread> threads;
  {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
    threads.swap(threads_);
  }
  job_opened_.notify_all();
  for (std::thread& thread : threads) thread.join();
}

void WorkerPool::open(Job& job) {
  const int wanted = job.vacancies;
  {
    const std::lock_guard lock(mutex_);
    if (!is_stopped_) start_threads(wanted);
    job.older = newest_job_;
    newest_job_ = &job;
    vacancies_ += wanted;
  }
  if (wanted == size_ - 1) {
    job_opened_.notify_all();
  } else {
    for (int helper = 0; helper < wanted; ++helper) job_opened_.notify_one();
  }
}

void WorkerPool::close(Job& job) {
  std::unique_lock lock(mutex_);
  Job** link = &newest_job_;
  while (*link != &job) link = &(*link)->older;
  *link = job.older;
  vacancies_ -= job.vacancies;
  lock.unlock();

  const auto is_done = [&] { return job.helpers == 0; };
  if (spin_until(is_done)) return;
  lock.lock();
  ++sleeping_callers_;
  helper_left_.wait(lock, is_done);
  --sleeping_callers_;
}

void WorkerPool::start_threads(std::size_t count) {
  try {
    while (threads_.size() < count) threads_.emplace_back([this] { serve(); });
  } catch (const std::exception&) {
    // The system has no more threads to give, and the tasks get done without them.
    return;
  }
}

void WorkerPool::serve() {
  while (Job* job = wait_for_job()) {
    job->run_tasks();
    // The job may be gone as soon as its last helper has left.
    if (--job->helpers == 0 && sleeping_callers_ > 0) {
      const std::lock_guard lock(mutex_);
      helper_left_.notify_all();
    }
  }
}

WorkerPool::Job* WorkerPool::wait_for_job() {
  std::unique_lock lock(mutex_, std::defer_lock);
  while (true) {
    if (!spin_until([&] { return vacancies_ > 0 && lock.try_lock(); })) {
      lock.lock();
      if (vacancies_ == 0 && !is_stopped_) job_opened_.wait(lock);
    }
    if (is_stopped_) return nullptr;
    if (vacancies_ > 0) break;
    lock.unlock();
  }
  Job* job = newest_job_;
  while (job->vacancies == 0) job = job->older;
  --job->vacancies;
  --vacancies_;
  ++job->helpers;
  return job;
}

}  // namespace opwright::cpu
