# Each source is one libFuzzer target, which run.sh runs.
if(NOT OPWRIGHT_SANITIZE OR NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  return()
endif()

foreach(module expr formats onnx spec tensorrt_layer)
  target_compile_options(opwright_${module} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(fuzz_${name} PRIVATE opwright_onnx opwright_tensorrt_layer)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()

add_test(NAME Fuzz.Seeds COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PROJECT_BINARY_DIR} 0)
set_tests_properties(Fuzz.Seeds PROPERTIES LABELS cxx)
