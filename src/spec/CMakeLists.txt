file(GLOB sources CONFIGURE_DEPENDS *.cpp)
opwright_module(spec SOURCES ${sources} LINK opwright_expr)
