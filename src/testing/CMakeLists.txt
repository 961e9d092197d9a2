file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(graph|green_context|gpu_absent)\\.cpp$")
opwright_module(testing SOURCES ${sources}
  CUDA floor_gpu.cu graph.cpp green_context.cpp
  NO_CUDA gpu_absent.cpp
  LINK opwright_runtime)

# Each family's workloads register themselves, so a static library would lose them.
file(GLOB workload_sources CONFIGURE_DEPENDS workloads/*.cpp)
add_library(opwright_workloads OBJECT ${workload_sources})
target_link_libraries(opwright_workloads PUBLIC opwright_testing)

opwright_add_subdirectories(${CMAKE_CURRENT_SOURCE_DIR})
