#pragma once

#include "opwright/thread_pool.hpp"

namespace opwright::torch {

/// PyTorch's intra-op threads.
ThreadPool& thread_pool();

}  // namespace opwright::torch
