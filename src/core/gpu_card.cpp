#include <cuda_runtime_api.h>

#include <mutex>
#include <vector>

#include "core/gpu.hpp"
#include "opwright/sdk/costs.hpp"

namespace opwright::gpu {
namespace {

double attribute_or_zero(cudaDeviceAttr attribute, int device) {
  int value = 0;
  if (cudaDeviceGetAttribute(&value, attribute, device) == cudaSuccess) return value;
  cudaGetLastError();  // The host must not meet it.
  return 0;
}

// The clock is in kilohertz, and the bus moves its width in bits twice in each cycle.
double peak_bytes_per_second(int device) {
  return 2e3 * attribute_or_zero(cudaDevAttrMemoryClockRate, device) *
         attribute_or_zero(cudaDevAttrGlobalMemoryBusWidth, device) / 8;
}

}  // namespace

Card card_of(int device) {
  const Properties& gpu = properties(device);
  // The driver is slow to tell a clock, so it is asked once.
  static std::vector<std::pair<std::once_flag, double>> peaks(cuda_device_count());
  auto& peak = peaks[device];
  std::call_once(peak.first, [&] { peak.second = peak_bytes_per_second(device); });
  return {gpu.name, gpu.compute_capability, gpu.multiprocessors, peak.second};
}

}  // namespace opwright::gpu
