#pragma once

#include <memory>

#include "opwright/device.hpp"

struct CUctx_st;

namespace opwright::gpu {

/// A part of a GPU. It lasts as long as its stream.
struct GreenContext {
  CUctx_st* context = nullptr;
  std::shared_ptr<CUstream_st> stream;
};

/// The driver may round the count up. Throws `unavailable` before CUDA 12.5.
GreenContext make_green_context(int device, int multiprocessors);

}  // namespace opwright::gpu
