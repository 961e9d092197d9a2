# Finds the libraries that opwright builds on. None of them is needed once it is built.

if(OPWRIGHT_FETCH_LIBRARIES)
  set(OPWRIGHT_FETCH_FOLDER ${PROJECT_BINARY_DIR}/libraries CACHE STRING "Where they are put")
  get_filename_component(prefix ${OPWRIGHT_FETCH_FOLDER} ABSOLUTE BASE_DIR ${PROJECT_SOURCE_DIR})
  set(script ${PROJECT_SOURCE_DIR}/tools/fetch_libraries.py)
  if(${script} IS_NEWER_THAN ${prefix}/ready)
    find_package(Python3 REQUIRED COMPONENTS Interpreter)
    execute_process(COMMAND ${Python3_EXECUTABLE} ${script} ${prefix} COMMAND_ERROR_IS_FATAL ANY)
    file(TOUCH ${prefix}/ready)
  endif()
  list(PREPEND CMAKE_PREFIX_PATH ${prefix})
endif()

find_package(CLI11 2 REQUIRED)
find_package(fmt 12 REQUIRED)
find_package(hwy 1.2 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp 0.8 REQUIRED)

find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
# Only ONNX Runtime's headers are needed: the runtime hands its functions to what it loads.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h REQUIRED
  PATH_SUFFIXES onnxruntime onnxruntime/core/session)
get_target_property(HWY_INCLUDE_DIRS hwy::hwy INTERFACE_INCLUDE_DIRECTORIES)

# What an installed opwright gives a project. src/core/highway.cpp stands in for libhwy.
add_library(opwright_public_headers INTERFACE)
target_include_directories(opwright_public_headers INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(opwright_public_headers SYSTEM INTERFACE
  ${DLPACK_INCLUDE_DIR} ${HWY_INCLUDE_DIRS})

# src/core/fmt.cpp has the rest of it.
add_library(opwright_fmt_headers INTERFACE)
get_target_property(fmt_include_dirs fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(opwright_fmt_headers SYSTEM INTERFACE ${fmt_include_dirs})
