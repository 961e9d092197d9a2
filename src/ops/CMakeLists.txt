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
  list(APPEND families opwright_${family})

  string(APPEND declarations "namespace ${family}_op { Implementation implementation(); }\n")
  file(GLOB specs CONFIGURE_DEPENDS ${folder}/*.yaml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${specs})
  foreach(spec IN LISTS specs)
    get_filename_component(name ${spec} NAME)
    file(READ ${spec} text)
    string(APPEND rows "    {\"${name}\", R\"spec(${text})spec\", ${family}_op::implementation},\n")
  endforeach()
endforeach()

configure_file(embedded_specs.cpp.in embedded_specs.cpp @ONLY)
opwright_module(ops SOURCES builtin.cpp ${CMAKE_CURRENT_BINARY_DIR}/embedded_specs.cpp
  LINK opwright_op opwright_formats ${families})
