file(GLOB sources CONFIGURE_DEPENDS *.cpp)
opwright_module(generate SOURCES ${sources} LINK opwright_formats)
target_compile_definitions(opwright_generate PRIVATE
  OPWRIGHT_MINOR_VERSION="${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}")
# It writes a few small files, so build time counts for more here than speed.
target_compile_options(opwright_generate PRIVATE -O0)
target_link_libraries(opwright_cli PRIVATE opwright_generate)
