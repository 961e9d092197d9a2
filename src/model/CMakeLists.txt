file(GLOB sources CONFIGURE_DEPENDS *.cpp)
opwright_module(model SOURCES ${sources} LINK opwright_ops)
# Graphs are small and weights are only copied, so build time counts for more here than speed.
target_compile_options(opwright_model PRIVATE -O0)
