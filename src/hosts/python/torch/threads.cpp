#include "hosts/python/torch/threads.hpp"

#include <dlfcn.h>

#include "core/fail.hpp"

namespace opwright::python {
namespace {

// A function of PyTorch's stable C interface.
template <typename Signature>
Signature* find_function(const char* name) {
  void* library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) fail(ErrorKind::unavailable, "this PyTorch has no {}", name);
  return reinterpret_cast<Signature*>(function);
}

void check(std::int32_t status) {
  if (status != 0) fail(ErrorKind::unavailable, "PyTorch's thread pool failed");
}

class TorchThreadPool final : public ThreadPool {
 public:
  int size() const override {
    std::uint32_t count = 0;
    check(thread_count_(&count));
    return static_cast<int>(count);
  }

  void run(std::int64_t count, Task task, void* state) override {
    std::pair work{task, state};
    const auto run_range = [](std::int64_t begin, std::int64_t end, void* context) {
      const auto [each, shared] = *static_cast<decltype(work)*>(context);
      for (std::int64_t index = begin; index < end; ++index) each(shared, index);
    };
    check(parallel_for_(0, count, 1, run_range, &work));
  }

 private:
  using ThreadCount = std::int32_t(std::uint32_t* count);
  using ParallelFor = std::int32_t(std::int64_t begin, std::int64_t end, std::int64_t grain,
                                   void (*body)(std::int64_t, std::int64_t, void*), void* context);

  ThreadCount* thread_count_ = find_function<ThreadCount>("torch_get_num_threads");
  ParallelFor* parallel_for_ = find_function<ParallelFor>("torch_parallel_for");
};

}  // namespace

ThreadPool& torch_thread_pool() {
  static TorchThreadPool pool;
  return pool;
}

}  // namespace opwright::python
