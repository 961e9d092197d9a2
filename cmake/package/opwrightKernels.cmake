# The part of opwright_add_plugin that compiles a project's own code. The built-in operators go
# through it too.

# A folder's own name becomes part of a pattern, so its wildcards are escaped.
macro(_opwright_escape_pattern variable)
  string(REGEX REPLACE "[][*?]" "[\\0]" ${variable} "${${variable}}")
endmacro()

# A file named *.portable.cpp is compiled for the CPU as it is, and for the GPU through a .cu file that
# includes it.
function(_opwright_add_portable_sources target has_cuda)
  list(FILTER ARGN INCLUDE REGEX "\\.portable\\.cpp$")
  foreach(source IN LISTS ARGN)
    # With traps, a division by a reduction's result could not be moved out of the loop over a row.
    set_property(SOURCE "${source}" APPEND PROPERTY COMPILE_OPTIONS -fno-trapping-math -Wno-psabi)
    if(has_cuda)
      get_filename_component(path "${source}" ABSOLUTE)
      string(MAKE_C_IDENTIFIER "${source}" stem)
      set(wrapper "${CMAKE_CURRENT_BINARY_DIR}/${target}_${stem}.cu")
      file(CONFIGURE OUTPUT "${wrapper}" CONTENT "#include \"@path@\"\n" @ONLY)
      target_sources(${target} PRIVATE "${wrapper}")
      set_property(SOURCE "${wrapper}" APPEND PROPERTY COMPILE_OPTIONS --extended-lambda)
    endif()
  endforeach()
endfunction()

# Defines the object library <name>_kernels, from the caller's parsed arguments. `tool`, with the
# arguments after it, is the command that writes the glue.
function(_opwright_add_kernels name has_cuda tool)
  set(sources ${arg_SOURCES})
  if(NOT sources)
    set(here "${CMAKE_CURRENT_SOURCE_DIR}")
    _opwright_escape_pattern(here)
    set(search GLOB)
    if(arg_RECURSIVE)
      set(search GLOB_RECURSE)
    endif()
    file(${search} sources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS
      "${here}/src/*.cpp" "${here}/src/*.cu")
  endif()
  if(NOT has_cuda)
    list(FILTER sources EXCLUDE REGEX "\\.cu$")
    if(arg_RECURSIVE)
      list(FILTER sources EXCLUDE REGEX "^src/cuda/")
    endif()
  endif()
  add_library(${name}_kernels OBJECT ${sources})
  _opwright_add_portable_sources(${name}_kernels "${has_cuda}" ${sources})
  if(arg_RECURSIVE)
    target_include_directories(${name}_kernels PRIVATE src)
  endif()

  if(NOT arg_OWN_TABLE)
    get_filename_component(spec "${arg_SPEC}" ABSOLUTE)
    set(glue "${CMAKE_CURRENT_BINARY_DIR}/${name}_glue")
    add_custom_command(OUTPUT "${glue}/written"
      BYPRODUCTS "${glue}/library.cpp" "${glue}/operators.hpp" "${glue}/instances.hpp"
      COMMAND ${tool} ${ARGN} "${spec}" --name ${name} -o "${glue}"
      COMMAND "${CMAKE_COMMAND}" -E touch "${glue}/written"
      DEPENDS "${spec}" ${tool} DEPFILE "${glue}/written.d" VERBATIM COMMENT "Reading ${arg_SPEC}")
    add_custom_target(${name}_glue DEPENDS "${glue}/written")
    add_dependencies(${name}_kernels ${name}_glue)
    target_sources(${name}_kernels PRIVATE "${glue}/library.cpp")
    target_include_directories(${name}_kernels PRIVATE "${glue}")
  endif()
  target_compile_options(${name}_kernels PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
  set_target_properties(${name}_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden
    CUDA_STANDARD 20 CUDA_EXTENSIONS OFF)
endfunction()
