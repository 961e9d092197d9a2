// What plugin.hpp and faults.hpp declare for an operator's own functions.

#include <exception>
#include <mutex>

#include "core/fail.hpp"
#include "core/status.hpp"
#include "opwright/plugin.hpp"
#include "opwright/sdk/cpu/parallel.hpp"

namespace opwright {

void not_implemented(const std::string& what) {
  fail(ErrorKind::unavailable, "{} is not implemented", what);
}

void detail::run_ranges(const Context& context, std::int64_t count, std::int64_t grain,
                        RangeTask task, const void* body) {
  constexpr std::int64_t kTasksPerThread = 4;
  const std::int64_t most_tasks = count / std::max<std::int64_t>(grain, 1);
  if (most_tasks < 2) return task(body, 0, count);
  ThreadPool& pool = cpu::pool_of(context);
  const std::int64_t tasks = std::min(most_tasks, kTasksPerThread * pool.size());
  const auto start = [&](std::int64_t i) { return count / tasks * i + std::min(i, count % tasks); };
  std::once_flag first_failure;
  std::exception_ptr failure;
  cpu::parallel_for(pool, tasks, [&](std::int64_t i) {
    try {
      task(body, start(i), start(i + 1));
    } catch (...) {
      std::call_once(first_failure, [&] { failure = std::current_exception(); });
    }
  });
  if (failure) std::rethrow_exception(failure);
}

gpu::FaultFlag gpu::fault_flag(const Context& context, const char* message, ErrorKind kind) {
  const FaultFlag flag = context.host != nullptr
                             ? context.host->fault_flag(context.host, status_of(kind), message)
                             : FaultFlag();
  if (flag.word == nullptr) refuse("only a run on a GPU has fault flags; throw an Error instead");
  return flag;
}

}  // namespace opwright
