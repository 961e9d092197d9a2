find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# What sanitizer builds run, under the label cxx: the tests that need no command and no Python.
add_custom_target(cxx_tests)

# opwright_test(<name> SOURCES ... LINK ...) defines the test program <name>_test.
function(opwright_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name}_test ${arg_SOURCES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${arg_LINK} GTest::gmock GTest::gtest_main rapidcheck)
  # Tests spend their time in the library, and optimising them would double the build.
  target_compile_options(${name}_test PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES ENVIRONMENT RC_PARAMS=seed=1 LABELS cxx)
  add_dependencies(cxx_tests ${name}_test)
endfunction()

# Reference scripts run under the python3 on PATH, which needs NumPy.
function(opwright_runs_reference_scripts test)
  get_filename_component(folder ${Python3_EXECUTABLE} DIRECTORY)
  set_tests_properties(${test} PROPERTIES ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${folder})
endfunction()

opwright_add_subdirectories(${CMAKE_CURRENT_SOURCE_DIR})
