# Enables CUDA if there is a toolkit, and sets OPWRIGHT_HAS_CUDA.

set(OPWRIGHT_HAS_CUDA OFF)
if(OPWRIGHT_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(NOT OPWRIGHT_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "opwright: CPU kernels only. For the GPU's, put nvcc (12 or later) on PATH.")
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  if(OPWRIGHT_LOCAL_GPU_ONLY)
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                    OUTPUT_VARIABLE local_gpus ERROR_QUIET)
    if(local_gpus MATCHES "^([0-9]+)\\.([0-9])")
      set(architectures ${CMAKE_MATCH_1}${CMAKE_MATCH_2}-real)
    else()
      set(architectures 90-real)
    endif()
  else()
    set(architectures 75-real 80-real 90)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "GPU architectures")
endif()

# CMAKE_CUDA_STANDARD knows 20 only from CMake 3.25.2, and Debian 12 has 3.25.1.
string(APPEND CMAKE_CUDA_FLAGS_INIT " -std=c++20")
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)
set(OPWRIGHT_HAS_CUDA ON)
message(STATUS "opwright: CUDA kernels for ${CMAKE_CUDA_ARCHITECTURES}")
