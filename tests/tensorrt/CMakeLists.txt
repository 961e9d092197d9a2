opwright_test(tensorrt SOURCES layer_test.cpp parser_test.cpp settings_test.cpp
  LINK opwright_tensorrt_driver opwright_testing)

if(NOT OPWRIGHT_TENSORRT_MAJORS)
  add_test(NAME TensorRt.Plugins COMMAND ${CMAKE_COMMAND} -E echo "${OPWRIGHT_TENSORRT_ABSENCE}")
  set_tests_properties(TensorRt.Plugins PROPERTIES SKIP_REGULAR_EXPRESSION "left out")
  return()
endif()

add_library(sample_operators OBJECT sample_operators.cpp)
add_library(sample_library OBJECT sample_library.cpp)
foreach(target sample_operators sample_library)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE opwright_options fmt::fmt-header-only)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
set(serialize _ZN8opwright8tensorrt9serializeB5cxx11ERKSt6vectorINS0_5FieldESaIS2_EE)
target_compile_definitions(sample_library PRIVATE SERIALIZE="${serialize}")
target_link_options(sample_library INTERFACE LINKER:--wrap=${serialize})

target_sources(tensorrt_test PRIVATE library_test.cpp)
target_link_libraries(tensorrt_test PRIVATE sample_operators opwright_tensorrt_test_host)
target_compile_definitions(tensorrt_test PRIVATE SAMPLE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(tensorrt_test opwright_c)

file(GLOB cases CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/operators/*/cases/*.json)
foreach(major IN LISTS OPWRIGHT_TENSORRT_MAJORS)
  add_library(sample_${major} MODULE)
  target_link_libraries(sample_${major} PRIVATE
    sample_library sample_operators opwright_tensorrt_${major}_adapter)
  set_target_properties(sample_${major} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(tensorrt_test sample_${major} opwright_tensorrt_${major})

  set(command $<TARGET_FILE:opwright_cli> test --host tensorrt
    --library $<TARGET_FILE:opwright_tensorrt_${major}>)
  add_test(NAME TensorRt.Cases.${major} COMMAND ${command} ${cases})
  add_test(NAME TensorRt.ExternalCases.${major} COMMAND sh -c [[
    test -d "$OPWRIGHT_EXTERNAL_DATA/cases" || { echo OPWRIGHT_EXTERNAL_DATA has no cases; exit 77; }
    "$@" "$OPWRIGHT_EXTERNAL_DATA"/cases/*.json
  ]] - ${command})
  set_tests_properties(TensorRt.ExternalCases.${major} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME TensorRt.Engines COMMAND Python3::Interpreter
  ${CMAKE_CURRENT_SOURCE_DIR}/engine_test.py ${PROJECT_BINARY_DIR})
set_tests_properties(TensorRt.Engines PROPERTIES SKIP_RETURN_CODE 77)
