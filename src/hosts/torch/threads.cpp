#include "hosts/torch/threads.hpp"

#include <utility>

#include "hosts/torch/stable_abi.hpp"

namespace opwright::torch {
namespace {

class IntraOpThreads final : public ThreadPool {
 public:
  int size() const override {
    std::uint32_t count = 0;
    abi().thread_count(&count);
    return static_cast<int>(count);
  }

  void run(std::int64_t count, Task task, void* state) override {
    std::pair work{task, state};
    const auto run_range = [](std::int64_t begin, std::int64_t end, void* context) {
      const auto [each, shared] = *static_cast<decltype(work)*>(context);
      for (std::int64_t index = begin; index < end; ++index) each(shared, index);
    };
    abi().parallel_for(0, count, 1, run_range, &work);
  }
};

}  // namespace

ThreadPool& thread_pool() {
  static IntraOpThreads pool;
  return pool;
}

}  // namespace opwright::torch
