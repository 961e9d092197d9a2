file(GLOB sources CONFIGURE_DEPENDS *.cpp)
opwright_module(model SOURCES ${sources} LINK opwright_runtime)
# Weights are only copied, so the last of the speed is not worth its build time here.
target_compile_options(opwright_model PRIVATE -O1)
