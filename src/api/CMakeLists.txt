opwright_module(api SOURCES ops.cpp LINK opwright_runtime)

opwright_shared_library(opwright_c EXPORTS opwright_* SOURCES c_api.cpp LINK opwright_api)
set_target_properties(opwright_c PROPERTIES OUTPUT_NAME opwright SOVERSION 1)
target_link_libraries(opwright_c PUBLIC opwright_public_headers)
if(SKBUILD)
  # This linker script takes the place of the symbolic link that -lopwright looks for.
  file(CONFIGURE OUTPUT libopwright.so CONTENT "INPUT(libopwright.so.1)\n")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libopwright.so DESTINATION lib COMPONENT development)
endif()
