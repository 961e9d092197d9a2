# Every folder here is a family of operators, and needs no build file of its own:
#   *.yaml      one native spec for each operator
#   *.cpp       what the specs share, with `Implementation opwright::<family>_op::implementation()`
#   cpu/ cuda/  the kernels and their launch policies
#   cases/      conformance cases

file(GLOB entry_points CONFIGURE_DEPENDS */implementation.cpp)
foreach(entry_point IN LISTS entry_points)
  get_filename_component(folder ${entry_point} DIRECTORY)
  get_filename_component(family ${folder} NAME)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/cpu/*.cpp)
  file(GLOB cuda_sources CONFIGURE_DEPENDS ${folder}/cuda/*.cpp ${folder}/cuda/*.cu)
  opwright_module(${family} SOURCES ${sources} CUDA ${cuda_sources} LINK opwright_kernels)
  target_compile_definitions(opwright_${family} PRIVATE
    OPWRIGHT_HAS_CUDA=$<BOOL:${OPWRIGHT_HAS_CUDA}>)
endforeach()
