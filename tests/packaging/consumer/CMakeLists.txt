# Somebody else's project, which knows of opwright only through its install prefix.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)
enable_testing()

find_package(opwright 0.1 REQUIRED)

# Builds the manual's block of `language`, and expects it to print the block that follows.
function(test_documented_example language library)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PAGE})
  file(READ ${PAGE} text)
  if(NOT text MATCHES "```${language}\n([^`]*)```\n\n```text\n([^`]*)```")
    message(FATAL_ERROR "${PAGE} has no ${language} example followed by its output")
  endif()
  set(code "${CMAKE_MATCH_1}")
  string(REGEX REPLACE "([][().*+?^$|])" "\\\\\\1" output "${CMAKE_MATCH_2}")
  file(CONFIGURE OUTPUT example.${language} CONTENT "@code@" @ONLY)
  add_executable(${language}_example ${CMAKE_CURRENT_BINARY_DIR}/example.${language})
  target_link_libraries(${language}_example PRIVATE ${library})
  add_test(NAME DocumentedExample.${language} COMMAND ${language}_example)
  set_tests_properties(DocumentedExample.${language} PROPERTIES PASS_REGULAR_EXPRESSION "^${output}$")
endfunction()

test_documented_example(cpp opwright::opwright)
test_documented_example(c opwright::c)
