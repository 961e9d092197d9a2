opwright_test(ops
  SOURCES checks.cpp policies.cpp problems.cpp cpu_kernels_test.cpp crop_and_resize_test.cpp group_norm_test.cpp
    fused_norm_problems.cpp fused_norm_test.cpp
    huge_test.cpp load_test.cpp robustness_test.cpp scatter_elements_test.cpp streams_test.cpp
    detection_problems.cpp detection_test.cpp gather_scatter_test.cpp
  LINK opwright_workloads)
if(OPWRIGHT_HAS_CUDA)
  target_sources(ops_test PRIVATE contexts_test.cpp)
  target_link_libraries(ops_test PRIVATE CUDA::cudart_static)
endif()

file(GLOB case_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/operators/*/cases/*.json)
add_test(NAME Cases/Cpu COMMAND opwright_cli test ${case_files} --device cpu)
add_test(NAME Cases/Cuda COMMAND opwright_cli test ${case_files} --device cuda)
set_tests_properties(Cases/Cuda PROPERTIES SKIP_REGULAR_EXPRESSION "there is no usable GPU")

# The load test watches the whole GPU's free memory, so nothing may run beside it.
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_LIST_DIR}/serial.cmake)
