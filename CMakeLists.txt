cmake_minimum_required(VERSION 3.22)
project(opwright VERSION 0.1.0 LANGUAGES C CXX)

option(OPWRIGHT_CUDA "Build the CUDA kernels if there is a toolkit" ON)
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
include(cmake/modules.cmake)

find_package(CLI11 2 REQUIRED)
find_package(fmt 10 REQUIRED)
find_package(hwy 1.2 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp 0.8 REQUIRED)

opwright_add_subdirectories(src)

if(OPWRIGHT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
