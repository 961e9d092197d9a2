opwright_test(harness SOURCES bench_test.cpp case_file_test.cpp npy_test.cpp runner_test.cpp
  tuning_test.cpp
  LINK opwright_workloads)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME Commands.RunTestAndBench
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/commands_test.py)
add_test(NAME Commands.Interruption
  COMMAND Python3::Interpreter -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/interruption_test.py)
set_tests_properties(Commands.RunTestAndBench Commands.Interruption PROPERTIES
  ENVIRONMENT OPWRIGHT=$<TARGET_FILE:opwright_cli>)
opwright_runs_reference_scripts(Commands.Interruption)
