add_library(foreign_operators MODULE foreign_operators.c)
target_include_directories(foreign_operators SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})

add_library(spec_forms MODULE spec_forms.c)
target_link_libraries(spec_forms PRIVATE opwright_public_headers)
foreach(major IN LISTS OPWRIGHT_TENSORRT_MAJORS)
  set(library spec_forms_tensorrt_${major})
  add_library(${library} MODULE spec_forms.c)
  # The layer has the entry point, which calls the adapter.
  target_link_libraries(${library} PRIVATE opwright_tensorrt_layer opwright_tensorrt_${major}_adapter)
  target_link_options(${library} PRIVATE
    LINKER:--require-defined=opwright_generated_exports LINKER:-z,nodelete LINKER:-Bsymbolic)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME spec_forms_tensorrt
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/tensorrt-${major})
endforeach()

# Those that need PyTorch skip here, and `make test-models` runs them.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME Models COMMAND Python3::Interpreter -m pytest -rs ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(Models PROPERTIES ENVIRONMENT OPWRIGHT_PREFIX=${PROJECT_BINARY_DIR})
