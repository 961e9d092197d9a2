find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
add_library(opwright_dlpack INTERFACE)
target_include_directories(opwright_dlpack SYSTEM INTERFACE ${DLPACK_INCLUDE_DIR})

opwright_module(api
  SOURCES constants.cpp dlpack.cpp ops.cpp plan_cache.cpp run.cpp
  LINK opwright_library opwright_ops opwright_dlpack)

opwright_shared_library(opwright_c EXPORTS opwright_* SOURCES c_api.cpp LINK opwright_api)
set_target_properties(opwright_c PROPERTIES OUTPUT_NAME opwright SOVERSION 1)
target_include_directories(opwright_c PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(opwright_c PUBLIC opwright_dlpack)
