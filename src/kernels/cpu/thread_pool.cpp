#include "opwright/thread_pool.hpp"

namespace opwright {
namespace {

class CallingThread final : public ThreadPool {
 public:
  int size() const override { return 1; }
  void run(std::int64_t count, Task task, void* state) override {
    for (std::int64_t index = 0; index < count; ++index) task(state, index);
  }
};

}  // namespace

ThreadPool& default_thread_pool() {
  static CallingThread pool;
  return pool;
}

}  // namespace opwright
