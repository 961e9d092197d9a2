#pragma once

/// Marks a function that the CPU and the CUDA code share.
#ifdef __CUDACC__
#define OPWRIGHT_HOST_DEVICE __host__ __device__
#else
#define OPWRIGHT_HOST_DEVICE
#endif
