file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/glue_main\\.cpp$")
opwright_module(generate SOURCES ${sources} LINK opwright_formats)
target_link_libraries(opwright_generate PRIVATE nlohmann_json::nlohmann_json)
file(READ compile_triton.py script)
file(CONFIGURE OUTPUT compile_triton.inc CONTENT "R\"python(@script@)python\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS compile_triton.py)
target_include_directories(opwright_generate PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(opwright_generate PRIVATE
  OPWRIGHT_MINOR_VERSION="${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}")
# It writes a few small files, so build time counts for more here than speed.
target_compile_options(opwright_generate PRIVATE -O0)
target_link_libraries(opwright_cli PRIVATE opwright_generate)

add_executable(opwright_glue glue_main.cpp)
target_link_libraries(opwright_glue PRIVATE opwright_generate)
set_target_properties(opwright_glue PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
