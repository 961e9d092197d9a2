opwright_test(api SOURCES abi_layout.c instance_test.cpp ops_test.cpp plan_cache_test.cpp LINK opwright_api)

add_executable(c_api_test c_api_test.c)
set_target_properties(c_api_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(c_api_test PRIVATE -Wall -Wextra)
target_link_libraries(c_api_test PRIVATE opwright_c)
add_test(NAME CApi.FromC COMMAND c_api_test)
set_tests_properties(CApi.FromC PROPERTIES LABELS cxx)
add_dependencies(cxx_tests c_api_test)
