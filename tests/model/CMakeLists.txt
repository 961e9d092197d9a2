add_library(foreign_operators MODULE foreign_operators.c)
target_include_directories(foreign_operators SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})

# Those that need PyTorch skip here, and `make test-models` runs them.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME Models COMMAND Python3::Interpreter -m pytest -rs ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(Models PROPERTIES ENVIRONMENT OPWRIGHT_PREFIX=${PROJECT_BINARY_DIR})
