if(NOT OPWRIGHT_HAS_CUDA)
  return()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(script ${PROJECT_SOURCE_DIR}/bench/make_sweep.py)
set(sweep ${CMAKE_CURRENT_BINARY_DIR}/sweep.jsonl)
add_custom_command(OUTPUT ${sweep} DEPENDS ${script} VERBATIM
  COMMAND Python3::Interpreter ${script} --policies --count 120 --most-megabytes 200 > ${sweep})

opwright_test(fit SOURCES fit_test.cpp ${sweep} LINK fit opwright_workloads)
target_compile_definitions(fit_test PRIVATE OPWRIGHT_SWEEP="${sweep}")
