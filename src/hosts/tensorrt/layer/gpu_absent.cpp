// Stands in for gpu.cpp in a build without CUDA.

#include "core/fail.hpp"
#include "hosts/tensorrt/layer/gpu.hpp"

namespace opwright::tensorrt {

Device current_gpu() { fail(ErrorKind::unavailable, "opwright was built without CUDA"); }

void clear_on_gpu(void* /*memory*/, std::size_t /*size*/, Stream /*stream*/) { current_gpu(); }

}  // namespace opwright::tensorrt
