cmake_minimum_required(VERSION 3.22)
project(opwright VERSION 0.1.0 LANGUAGES C CXX)

option(OPWRIGHT_CUDA "Build the CUDA kernels if there is a toolkit" ON)
option(OPWRIGHT_FETCH_LIBRARIES "Fetch the C++ libraries into the build folder (needs py-rattler)" OFF)
option(OPWRIGHT_LOCAL_GPU_ONLY "Build for the GPU in this machine (else sm_90) alone" OFF)
option(OPWRIGHT_TESTS "Build the tests" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

include(cmake/cuda.cmake)
include(cmake/libraries.cmake)
include(cmake/modules.cmake)

opwright_add_subdirectories(src)

if(OPWRIGHT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
