add_library(fit STATIC fit.cpp least_squares.cpp)
target_include_directories(fit PUBLIC ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(fit PUBLIC opwright_testing)

# A model calls its family's own planner, so it is compiled as that family's sources are.
foreach(family deformable_convolution group_norm scatter_elements)
  add_library(fit_${family} OBJECT ${family}.cpp)
  target_include_directories(fit_${family} PRIVATE ${PROJECT_SOURCE_DIR}/bench
    $<TARGET_PROPERTY:${family}_kernels,INCLUDE_DIRECTORIES>)
  target_compile_definitions(fit_${family} PRIVATE
    $<TARGET_PROPERTY:${family}_kernels,COMPILE_DEFINITIONS>)
  target_link_libraries(fit_${family} PRIVATE opwright_compiler_flags)
  add_dependencies(fit_${family} ${family}_glue)
  target_sources(fit PRIVATE $<TARGET_OBJECTS:fit_${family}>)
endforeach()

add_executable(fit_costs main.cpp)
target_link_libraries(fit_costs PRIVATE fit opwright_workloads)
