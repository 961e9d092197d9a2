file(GLOB sources CONFIGURE_DEPENDS *.cpp)
opwright_module(formats SOURCES ${sources}
  LINK opwright_spec nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp)
# Files are small and read once, so build time counts for more here than speed.
target_compile_options(opwright_formats PRIVATE $<$<CONFIG:Release>:-O1>)
