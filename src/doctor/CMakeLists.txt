file(GLOB sources CONFIGURE_DEPENDS *.cpp)
opwright_module(doctor SOURCES ${sources}
  LINK opwright_onnx opwright_runtime opwright_onnxruntime_driver opwright_tensorrt_driver)
target_compile_options(opwright_doctor PRIVATE -O0)
