opwright_module(api SOURCES ops.cpp LINK opwright_runtime)

opwright_shared_library(opwright_c EXPORTS opwright_* SOURCES c_api.cpp LINK opwright_api)
set_target_properties(opwright_c PROPERTIES OUTPUT_NAME opwright SOVERSION 1)
target_link_libraries(opwright_c PUBLIC opwright_public_headers)
