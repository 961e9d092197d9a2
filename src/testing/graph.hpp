// CUDA streams and graphs, for code that is also built without CUDA.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "opwright/device.hpp"

namespace opwright::gpu {

/// A stream that does not wait for the default one.
std::shared_ptr<CUstream_st> make_stream(int device);

/// Of the whole GPU, which other processes use too.
std::size_t free_bytes(int device);

/// Launches a graph, waits for it, and returns the microseconds that the GPU took.
using Replay = std::function<double()>;

/// Records what `launch` puts on `stream`, which must outlive the result. Throws if it allocates or
/// synchronises.
Replay capture(int device, Stream stream, const std::function<void()>& launch);

}  // namespace opwright::gpu
