# A library and its loader pass each other C++ objects, so both must have seen the same headers.
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/opwright/*.hpp)
foreach(header IN LISTS headers ITEMS ${PROJECT_SOURCE_DIR}/src/expr/dim.hpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(SHA1 ${header} hash)
  string(SHA1 fingerprint "${fingerprint}${hash}")
endforeach()
string(SUBSTRING ${fingerprint} 0 8 fingerprint)
set_source_files_properties(abi.cpp PROPERTIES
  COMPILE_DEFINITIONS OPWRIGHT_ABI="${PROJECT_VERSION}+${fingerprint}")

opwright_module(library
  SOURCES abi.cpp entry.cpp functions.cpp library.cpp load.cpp
  CUDA launch_check.cpp
  NO_CUDA launch_check_absent.cpp
  LINK opwright_op opwright_formats ${CMAKE_DL_LIBS})
