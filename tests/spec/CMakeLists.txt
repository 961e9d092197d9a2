file(GLOB sources CONFIGURE_DEPENDS *.cpp)
opwright_test(spec SOURCES ${sources} LINK opwright_testing)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
# Reference scripts run under the python3 on PATH, which needs NumPy.
get_filename_component(python_folder ${Python3_EXECUTABLE} DIRECTORY)
target_compile_definitions(spec_test PRIVATE PYTHON_FOLDER="${python_folder}")
add_test(NAME SpecCommands COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/commands_test.py
  $<TARGET_FILE:opwright_cli>)
