#include "core/gpu.hpp"

#include <mutex>
#include <vector>

#include "core/fail.hpp"
#include "opwright/sdk/cuda/check.hpp"

namespace opwright {
namespace {

struct Inventory {
  Inventory() {
    int count = 0;
    status = cudaGetDeviceCount(&count);
    for (int device = 0; status == cudaSuccess && device < count; ++device) {
      cudaDeviceProp found{};
      gpu::check(cudaGetDeviceProperties(&found, device), "describe a GPU");
      devices.push_back({
          .name = found.name,
          .compute_capability = found.major * 10 + found.minor,
          .multiprocessors = found.multiProcessorCount,
          .threads_per_multiprocessor = found.maxThreadsPerMultiProcessor,
          .shared_bytes_per_block = static_cast<int>(found.sharedMemPerBlockOptin),
          .shared_bytes_per_multiprocessor = static_cast<int>(found.sharedMemPerMultiprocessor),
          .l2_bytes = found.l2CacheSize,
      });
    }
  }

  cudaError_t status;
  std::vector<gpu::Properties> devices;
};

const Inventory& inventory() {
  static const Inventory instance;
  return instance;
}

// A GPU's default pool gives its memory back at every wait, and is the host's to configure.
cudaMemPool_t make_pool(int device) {
  const gpu::RelaxedCapture relaxed;
  const cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned,
                                    .location = {cudaMemLocationTypeDevice, device}};
  cudaMemPool_t pool = nullptr;
  gpu::check(cudaMemPoolCreate(&pool, &properties), "make a memory pool");
  std::uint64_t kept_bytes = UINT64_MAX;
  gpu::check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
             "make a memory pool");
  return pool;
}

cudaMemPool_t own_pool(int device) {
  static std::vector<std::pair<std::once_flag, cudaMemPool_t>> pools(inventory().devices.size());
  auto& slot = pools[device];
  std::call_once(slot.first, [&] { slot.second = make_pool(device); });
  return slot.second;
}

}  // namespace

int cuda_device_count() { return static_cast<int>(inventory().devices.size()); }

namespace gpu {

const Properties& properties(int device) {
  if (inventory().status != cudaSuccess) {
    fail(ErrorKind::unavailable, "there is no usable GPU: {}",
         cudaGetErrorString(inventory().status));
  }
  if (device < 0 || device >= cuda_device_count()) {
    fail(ErrorKind::unavailable, "there is no cuda:{}; this machine has {} GPUs", device,
         cuda_device_count());
  }
  return inventory().devices[device];
}

void* allocate(int device, std::size_t size) {
  const DeviceScope scope(device);
  void* memory = nullptr;
  const cudaError_t status = cudaMalloc(&memory, size);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(status, "allocate memory");
  return memory;
}

void release(int device, void* memory) noexcept {
  try {
    const DeviceScope scope(device);
    cudaFree(memory);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the driver has shut down, and freed it.
  }
}

void* allocate_on(Stream stream, std::size_t size) {
  int device = 0;
  check(cudaGetDevice(&device), "find the current GPU");
  void* memory = nullptr;
  check(cudaMallocFromPoolAsync(&memory, size, own_pool(device), stream), "allocate memory");
  return memory;
}

void release_on(Stream stream, void* memory) noexcept { cudaFreeAsync(memory, stream); }

void copy(int device, void* to, const void* from, std::size_t size) {
  const DeviceScope scope(device);
  // cudaMemcpy alone neither waits for non-blocking streams nor holds them back.
  check(cudaDeviceSynchronize(), "finish earlier work");
  check(cudaMemcpy(to, from, size, cudaMemcpyDefault), "copy memory");
  check(cudaDeviceSynchronize(), "copy memory");
}

void read_on(int device, Stream stream, void* to, const void* from, std::size_t size) {
  const DeviceScope scope(device);
  cudaStreamCaptureStatus status{};
  check(cudaStreamIsCapturing(stream, &status), "inspect a stream");
  if (status != cudaStreamCaptureStatusNone)
    refuse("a CUDA graph cannot capture an output whose size depends on data");
  copy_on(stream, to, from, size);
  synchronize(device, stream);
}

void copy_on(Stream stream, void* to, const void* from, std::size_t size) {
  check(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream), "copy memory");
}

void synchronize(int device, Stream stream) {
  const DeviceScope scope(device);
  check(cudaStreamSynchronize(stream), "finish a stream's work");
}

}  // namespace gpu
}  // namespace opwright
