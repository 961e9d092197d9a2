#pragma once

/// Marks a function that the CPU and the CUDA code share.
#ifdef __CUDACC__
#define OPWRIGHT_HOST_DEVICE __host__ __device__
#else
#define OPWRIGHT_HOST_DEVICE
#endif

/// A name that keeps apart the two builds of a file that is compiled for each device.
#ifdef __CUDACC__
#define OPWRIGHT_THIS_DEVICE on_cuda
#else
#define OPWRIGHT_THIS_DEVICE on_cpu
#endif
