include(${PROJECT_SOURCE_DIR}/cmake/package/opwrightKernels.cmake)

# Apart from the test program, so that they are optimised as a project's are.
add_library(portable_kernels OBJECT kernels.portable.cpp)
target_link_libraries(portable_kernels PRIVATE opwright_sdk)
_opwright_add_portable_sources(portable_kernels ${OPWRIGHT_HAS_CUDA} kernels.portable.cpp)
opwright_test(portable SOURCES portable_test.cpp LINK portable_kernels opwright_sdk)
