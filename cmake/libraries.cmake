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

# The headers of fmt and Highway without their shared libraries, which a plugin could not count on
# in somebody else's process. core/{fmt,highway}.cpp and kernels/cpu/dispatch.cpp stand in for those.
add_library(opwright_library_headers INTERFACE)
foreach(library fmt::fmt hwy::hwy)
  target_include_directories(opwright_library_headers SYSTEM INTERFACE
    $<TARGET_PROPERTY:${library},INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(opwright_library_headers INTERFACE
    $<TARGET_PROPERTY:${library},INTERFACE_COMPILE_DEFINITIONS>)
endforeach()
