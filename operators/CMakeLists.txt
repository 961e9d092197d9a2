# Each folder here is a project like any that `opwright generate` starts, and builds on its own
# against an installed opwright. In this build, opwright_add_plugin compiles it in the same way, and
# then links it into opwright instead of making libraries of it.

include(${PROJECT_SOURCE_DIR}/cmake/package/opwrightKernels.cmake)

function(opwright_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg RECURSIVE "SPEC;CASES" SOURCES)
  _opwright_add_kernels(${name} ${OPWRIGHT_HAS_CUDA} opwright_glue)
  target_link_libraries(${name}_kernels PRIVATE opwright_public_headers opwright_compiler_flags)
  if(OPWRIGHT_HAS_CUDA)
    target_link_libraries(${name}_kernels PRIVATE CUDA::cudart_static)
  endif()
  # A user's project may have the same names, and is linked with this code.
  target_compile_definitions(${name}_kernels PRIVATE
    OPWRIGHT_TABLE=${name}_table ${name}_op=opwright_${name}_op)

  # An operator's functions are weak, and a weak reference takes nothing out of a static library.
  # So the whole family becomes one object.
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${CMAKE_LINKER} -r -o ${object} $<TARGET_OBJECTS:${name}_kernels>
    DEPENDS ${name}_kernels $<TARGET_OBJECTS:${name}_kernels> COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${name}_object DEPENDS ${object})
  set_property(GLOBAL APPEND PROPERTY OPWRIGHT_FAMILIES ${name})
  set_property(GLOBAL APPEND PROPERTY OPWRIGHT_FAMILY_OBJECTS ${object})
endfunction()

opwright_add_subdirectories(${CMAKE_CURRENT_SOURCE_DIR})

get_property(families GLOBAL PROPERTY OPWRIGHT_FAMILIES)
list(TRANSFORM families APPEND "_table()" OUTPUT_VARIABLE tables)
list(JOIN tables ", *" declarations)
list(JOIN tables ", " calls)
file(CONFIGURE OUTPUT tables.cpp @ONLY CONTENT [[
#include "runtime/registry.hpp"

const OpwrightLibrary *@declarations@;

const OpwrightLibrary* const* opwright_builtin_tables() {
  static const OpwrightLibrary* const tables[] = {@calls@, nullptr};
  return tables;
}
]])

get_property(objects GLOBAL PROPERTY OPWRIGHT_FAMILY_OBJECTS)
set_source_files_properties(${objects} PROPERTIES GENERATED ON EXTERNAL_OBJECT ON)
opwright_module(operators SOURCES ${CMAKE_CURRENT_BINARY_DIR}/tables.cpp ${objects} LINK opwright_sdk)
list(TRANSFORM families APPEND _object)
add_dependencies(opwright_operators ${families})
