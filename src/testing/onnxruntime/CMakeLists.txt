# Runs models in a real ONNX Runtime, for `test` and `doctor`.

opwright_module(onnxruntime_driver
  SOURCES load_model.cpp load_runtime.cpp session.cpp LINK opwright_core)
target_include_directories(opwright_onnxruntime_driver SYSTEM PUBLIC ${ONNXRUNTIME_INCLUDE_DIR})
target_compile_options(opwright_onnxruntime_driver PRIVATE -O0)

add_library(opwright_onnxruntime_test_host OBJECT one_node_model.cpp test_host.cpp)
target_link_libraries(opwright_onnxruntime_test_host PUBLIC
  opwright_testing opwright_onnx opwright_onnxruntime_driver)
target_link_libraries(opwright_cli PRIVATE opwright_onnxruntime_test_host)
target_compile_options(opwright_onnxruntime_test_host PRIVATE -O0)
