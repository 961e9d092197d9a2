file(GLOB sources CONFIGURE_DEPENDS *.cpp)
opwright_module(runtime SOURCES ${sources}
  LINK opwright_formats opwright_sdk opwright_operators ${CMAKE_DL_LIBS})
