if(NOT nanobind_FOUND)
  add_test(NAME Python COMMAND ${CMAKE_COMMAND} -E echo
    "Skipped: the Python package needs Python's headers and nanobind")
  set_tests_properties(Python PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()

nanobind_add_module(python_harness NOMINSIZE NB_SUPPRESS_WARNINGS harness.cpp)
target_link_libraries(python_harness PRIVATE opwright_testing opwright_api)
target_compile_options(python_harness PRIVATE -O0)
target_link_options(python_harness PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(python_harness PROPERTIES
  OUTPUT_NAME harness LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python)
add_dependencies(python_harness opwright_python)

# Those that need PyTorch skip here, and `make test-torch` runs them.
add_test(NAME Python COMMAND Python::Interpreter -m pytest ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(Python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
