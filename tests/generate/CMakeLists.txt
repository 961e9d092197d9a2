find_package(Python3 REQUIRED COMPONENTS Interpreter)

if(OPWRIGHT_HAS_CUDA)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_include)
endif()

function(generate_test name file)
  add_test(NAME Generate.${name} COMMAND Python3::Interpreter -m pytest -rs
    ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(Generate.${name} PROPERTIES FIXTURES_REQUIRED installed SKIP_RETURN_CODE 5
    ENVIRONMENT "OPWRIGHT_PREFIX=${PROJECT_BINARY_DIR}/installed;OPWRIGHT_CUDA_INCLUDE=${cuda_include}")
  opwright_runs_reference_scripts(Generate.${name})
endfunction()

generate_test(Checking checking_test.py)
generate_test(Command command_test.py)
generate_test(Debugging debugging_test.py)
generate_test(Inputs inputs_test.py)
generate_test(Project project_test.py)
generate_test(Sdk sdk_test.py)
generate_test(ExternalSpecs external_test.py)
