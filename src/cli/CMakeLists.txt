file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(opwright_cli ${sources})
set_target_properties(opwright_cli PROPERTIES OUTPUT_NAME opwright)
target_link_libraries(opwright_cli PRIVATE opwright_api opwright_doctor opwright_workloads CLI11::CLI11 nlohmann_json::nlohmann_json)
opwright_share_kernels(opwright_cli ../lib)
# It runs once, and optimising CLI11 takes longer than building the rest of the program.
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS OPWRIGHT_VERSION="${PROJECT_VERSION}")
install(TARGETS opwright_cli DESTINATION bin COMPONENT runtime)
