# With the runtime that set-up installs, which is the newest. `make test-onnxruntime` adds the oldest.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(pytest Python3::Interpreter -m pytest -rs)
add_test(NAME OnnxRuntime.Models COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/models_test.py)
add_test(NAME OnnxRuntime.ExternalCases COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/external_test.py)
set_tests_properties(OnnxRuntime.Models OnnxRuntime.ExternalCases PROPERTIES
  SKIP_RETURN_CODE 5 ENVIRONMENT OPWRIGHT_PREFIX=${PROJECT_BINARY_DIR})
