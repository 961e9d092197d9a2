file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
opwright_module(onnx SOURCES ${sources} LINK opwright_runtime)
# Weights are only copied, so the last of the speed is not worth its build time here.
target_compile_options(opwright_onnx PRIVATE -O1)
