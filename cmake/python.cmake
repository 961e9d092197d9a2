# Finds Python and nanobind for a wheel or for the tests, and sets nanobind_FOUND.

if(SKBUILD)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(nanobind CONFIG REQUIRED)
elseif(OPWRIGHT_TESTS)
  find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
  if(Python_FOUND)
    find_package(nanobind CONFIG QUIET HINTS ${Python_SITELIB})
  endif()
  if(NOT nanobind_FOUND)
    message(STATUS "opwright: no Python package. It needs Python's headers and nanobind.")
  endif()
endif()
