find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
add_library(opwright_dlpack INTERFACE)
target_include_directories(opwright_dlpack SYSTEM INTERFACE ${DLPACK_INCLUDE_DIR})

opwright_module(api
  SOURCES constants.cpp dlpack.cpp ops.cpp plan_cache.cpp run.cpp
  LINK opwright_ops opwright_dlpack)

# libopwright.so, which exports the C API and nothing else.
add_library(opwright_c SHARED c_api.cpp)
set_target_properties(opwright_c PROPERTIES OUTPUT_NAME opwright SOVERSION 1)
target_include_directories(opwright_c PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(opwright_c PUBLIC opwright_dlpack PRIVATE opwright_api)
target_link_options(opwright_c PRIVATE
  LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/c_api.map)
