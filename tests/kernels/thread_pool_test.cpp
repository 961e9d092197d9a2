#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <latch>
#include <thread>
#include <vector>

#include "opwright/error.hpp"
#include "opwright/sdk/cpu/parallel.hpp"
#include "opwright/sdk/cpu/policy.hpp"
#include "sdk/cpu/worker_pool.hpp"

namespace opwright::cpu {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::vector<int> visits(ThreadPool& pool, std::int64_t count) {
  std::vector<int> counts(count);
  parallel_for(pool, count, [&](std::int64_t index) { ++counts[index]; });
  return counts;
}

// Returns only if every thread of the pool takes a task.
void meet(ThreadPool& pool) {
  std::latch arrivals(pool.size());
  parallel_for(pool, pool.size(), [&](std::int64_t) { arrivals.arrive_and_wait(); });
}

std::ptrdiff_t live_threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST(WorkerPool, RunsEachTaskOnce) {
  for (const int size : {1, 2, 5}) {
    WorkerPool pool(size);
    for (const int count : {0, 1, 2, 3, 1000}) EXPECT_THAT(visits(pool, count), Each(1));
  }
}

TEST(WorkerPool, StartsThreadsWhenItHasTasksForThem) {
  WorkerPool other(2);
  meet(other);  // A sanitizer starts a thread of its own along with the first.
  const auto before = live_threads();
  WorkerPool pool(8);
  visits(pool, 1);
  EXPECT_LE(live_threads(), before);
  visits(pool, 3);
  EXPECT_LE(live_threads(), before + 2);
}

TEST(WorkerPool, WakesThreadsAndCallersThatHaveGoneToSleep) {
  WorkerPool pool(4);
  std::atomic<int> finished = 0;
  for (int round = 1; round <= 3; ++round) {
    meet(pool);
    parallel_for(pool, 4, [&](std::int64_t index) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1 + 2 * index));
      ++finished;
    });
    EXPECT_EQ(finished, 4 * round);
  }
}

TEST(WorkerPool, TakesOverlappingAndNestedRuns) {
  WorkerPool pool(3);
  std::atomic<int> total = 0;
  const auto call = [&] {
    for (int round = 0; round < 200; ++round) {
      parallel_for(pool, 4,
                   [&](std::int64_t) { parallel_for(pool, 5, [&](std::int64_t) { ++total; }); });
    }
  };
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) caller = std::jthread(call);
  callers.clear();
  EXPECT_EQ(total, 4 * 200 * 4 * 5);
}

TEST(WorkerPool, StillRunsTasksOnceStopped) {
  WorkerPool pool(3);
  meet(pool);
  pool.stop();
  EXPECT_THAT(visits(pool, 100), Each(1));
}

TEST(DefaultPool, HasAllItsThreadsInAForkedChild) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer cannot start threads after a fork of several";
#endif
  meet(default_thread_pool());
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    meet(default_thread_pool());
    std::exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(DefaultPool, SizeFollowsTheEnvironmentAndThenTheAffinityMask) {
  setenv("OPWRIGHT_NUM_THREADS", " 7 ", 1);
  EXPECT_EQ(default_thread_count(), 7);
  for (const char* bad : {"0", "-1", "many", "2.5", "100000"}) {
    setenv("OPWRIGHT_NUM_THREADS", bad, 1);
    EXPECT_THAT(default_thread_count, ThrowsMessage<Error>(HasSubstr("OPWRIGHT_NUM_THREADS")));
  }
  unsetenv("OPWRIGHT_NUM_THREADS");
  const std::jthread pinned([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(default_thread_count(), 1);
  });
}

TEST(ShareOut, GivesEachItemToOneWorkerAndEachWorkerToOneThread) {
  for (const int pool_size : {1, 3, 8}) {
    WorkerPool pool(pool_size);
    std::vector<int> counts(5000);
    std::vector<std::atomic<bool>> is_busy(3);
    share_out(pool, 3, std::ssize(counts), [&](std::int64_t item, int worker) {
      if (!is_busy.at(worker).exchange(true)) ++counts[item];
      is_busy[worker] = false;
    });
    EXPECT_THAT(counts, Each(1));
  }
}

TEST(WorkerCount, IsOneForATinyCallAndThePoolForALargeOne) {
  EXPECT_EQ(worker_count({.threads = 16}, 4096), 1);
  EXPECT_EQ(worker_count({.threads = 16}, 1 << 30), 16);
  EXPECT_EQ(worker_count({.tunables = {{"WORKERS", 3}}, .threads = 16}, 4096), 3);
}

}  // namespace
}  // namespace opwright::cpu
