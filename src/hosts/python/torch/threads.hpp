#pragma once

#include "opwright/thread_pool.hpp"

namespace opwright::python {

/// The threads that `torch.set_num_threads` counts. PyTorch must have been imported.
ThreadPool& torch_thread_pool();

}  // namespace opwright::python
