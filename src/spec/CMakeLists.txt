file(GLOB sources CONFIGURE_DEPENDS *.cpp)
opwright_module(spec SOURCES ${sources} LINK opwright_expr)
# A call is bound once for each shape, so build time counts for more here than speed.
target_compile_options(opwright_spec PRIVATE $<$<CONFIG:Release>:-O1>)
