# Enables CUDA if there is a toolkit, and sets OPWRIGHT_HAS_CUDA.

set(OPWRIGHT_HAS_CUDA OFF)
if(OPWRIGHT_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(NOT OPWRIGHT_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "opwright: CPU kernels only. For the GPU's, put nvcc (12.3 or later) on PATH.")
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
    # PTX needs a driver as new as the compiler, so each known GPU gets machine code too.
    set(wanted 75 80 100 120)
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
      list(APPEND wanted 87 110)  # Jetson Orin and Thor, which run no other GPU's code.
    endif()
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code
                    OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
    set(architectures 90)
    foreach(architecture IN LISTS wanted)
      if(known MATCHES "sm_${architecture}\n")
        list(APPEND architectures ${architecture}-real)
      endif()
    endforeach()
    list(SORT architectures COMPARE NATURAL)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "GPU architectures")
endif()

set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_EXTENSIONS OFF)
# CMake knows this flag only from 3.25.2, and Debian 12 has 3.25.1.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
find_package(CUDAToolkit 12.3 REQUIRED)
set(OPWRIGHT_HAS_CUDA ON)
message(STATUS "opwright: CUDA kernels for ${CMAKE_CUDA_ARCHITECTURES}")
