# Finds Python and nanobind for a wheel or for the tests, and sets nanobind_FOUND.

function(opwright_locate_nanobind)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(nanobind_ROOT ${folder} PARENT_SCOPE)
endfunction()

if(SKBUILD)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  opwright_locate_nanobind()
  find_package(nanobind CONFIG REQUIRED)
elseif(OPWRIGHT_TESTS)
  find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
  if(Python_FOUND)
    opwright_locate_nanobind()
    find_package(nanobind CONFIG QUIET)
  endif()
  if(NOT nanobind_FOUND)
    message(STATUS "opwright: no Python package. It needs Python's headers and nanobind.")
  endif()
endif()
