#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "opwright/error.hpp"

namespace opwright::gpu {

inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Reported here, so the host must not meet it again.
  throw Error(ErrorKind::device,
              std::string("CUDA failed to ") + action + ": " + cudaGetErrorString(status));
}

/// Lets this thread make one-off allocations while some stream is being captured.
class RelaxedCapture {
 public:
  RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace opwright::gpu
