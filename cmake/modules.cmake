# How one folder of src/ becomes a library.

# Adds every folder under `parent` that has a CMakeLists.txt, so a new one needs no other edit.
function(opwright_add_subdirectories parent)
  file(GLOB lists CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()

add_library(opwright_options INTERFACE)
target_include_directories(opwright_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(opwright_options INTERFACE opwright_public_headers opwright_compiler_flags)

add_library(opwright_compiler_flags INTERFACE)
# Contraction is off because results must not depend on whether a CPU has fused multiply-add.
# -Wrestrict misfires inside GCC 12's own std::string.
target_compile_options(opwright_compiler_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-ffp-contract=off>"
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xfatbin=-compress-all>")

# opwright_module(<name> SOURCES ... [CUDA ...] [NO_CUDA ...] [LINK ...])
# Defines the static library opwright_<name>. CUDA sources are built when there is a toolkit, and
# NO_CUDA ones in their place when there is not, so no caller needs a preprocessor test.
function(opwright_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;CUDA;NO_CUDA;LINK")
  set(target opwright_${name})
  add_library(${target} STATIC ${arg_SOURCES})
  target_link_libraries(${target} PUBLIC opwright_options ${arg_LINK})
  if(OPWRIGHT_HAS_CUDA AND arg_CUDA)
    target_sources(${target} PRIVATE ${arg_CUDA})
    target_link_libraries(${target} PRIVATE CUDA::cudart_static)
  else()
    target_sources(${target} PRIVATE ${arg_NO_CUDA})
  endif()
endfunction()

# opwright_export_only(<target> <symbol or pattern> ...)
# Hides every other symbol of a shared library or module, so that nothing in it meets another copy
# in the host's process. The symbols need default visibility. tests/packaging checks each target.
function(opwright_export_only target)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: @ARGN@; local: *; };\n" @ONLY)
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${script} OPWRIGHT_EXPORTS "${ARGN}")
  set_property(GLOBAL APPEND PROPERTY OPWRIGHT_SHIPPED_LIBRARIES ${target})
endfunction()

# opwright_shared_library(<target> [FOLDER <name>] EXPORTS ... SOURCES ... LINK ...)
# Defines a library that needs only the C and C++ runtimes, in lib/ or in that folder of it.
function(opwright_shared_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" FOLDER "EXPORTS;SOURCES;LINK")
  add_library(${target} SHARED ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LINK})
  if(NOT OPWRIGHT_SANITIZE)  # Clang leaves a sanitizer's functions to the program.
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  opwright_export_only(${target} ${arg_EXPORTS})
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${arg_FOLDER})
  if(SKBUILD)  # A wheel has no symbolic links, so each would become a copy.
    set(links NAMELINK_SKIP)
  endif()
  install(TARGETS ${target} LIBRARY DESTINATION lib/${arg_FOLDER} COMPONENT runtime ${links})
endfunction()

# opwright_share_kernels(<target> <path to lib/ from where it is installed>)
# Has it take the built-in operators from libopwright.so, instead of holding a copy.
function(opwright_share_kernels target libraries)
  set_target_properties(${target} PROPERTIES
    OPWRIGHT_SHARES_KERNELS ON INSTALL_RPATH "$ORIGIN/${libraries}")
endfunction()

# opwright_install_adapter(<host> <target>)
# Ships a host's static library, with the modules that it links, for generated projects. They find
# it as opwright::<host>_adapter.
function(opwright_install_adapter host target)
  set_property(GLOBAL APPEND PROPERTY OPWRIGHT_ADAPTERS ${host})
  set_property(GLOBAL PROPERTY OPWRIGHT_ADAPTER_${host} ${target})
endfunction()
