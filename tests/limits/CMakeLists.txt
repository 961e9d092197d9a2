find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME Limits COMMAND Python3::Interpreter -m pytest -qs ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(Limits PROPERTIES ENVIRONMENT OPWRIGHT=$<TARGET_FILE:opwright_cli>)
