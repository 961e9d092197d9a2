# Each folder holds what that release wrote. No file in one ever changes.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME Released.Files
  COMMAND Python3::Interpreter -m pytest -rs ${CMAKE_CURRENT_SOURCE_DIR}/files_test.py)
set_tests_properties(Released.Files PROPERTIES FIXTURES_REQUIRED installed
  ENVIRONMENT "OPWRIGHT_PREFIX=${PROJECT_BINARY_DIR}/installed;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/generate")
opwright_runs_reference_scripts(Released.Files)

opwright_test(released SOURCES tensorrt_fields_test.cpp LINK opwright_tensorrt_layer)
