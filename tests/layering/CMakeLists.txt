find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME Layering
  COMMAND Python3::Interpreter -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/layering_test.py)
