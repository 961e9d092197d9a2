if(NOT nanobind_FOUND)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp torch/*.cpp)
nanobind_add_module(opwright_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(opwright_python PRIVATE opwright_torch_adapter)
opwright_share_kernels(opwright_python lib)
target_compile_options(opwright_python PRIVATE $<$<CONFIG:Release>:-O2>)
set_source_files_properties(module.cpp PROPERTIES
  COMPILE_DEFINITIONS OPWRIGHT_VERSION="${PROJECT_VERSION}")
opwright_export_only(opwright_python PyInit__native)

set(package ${PROJECT_BINARY_DIR}/python/opwright)
set_target_properties(opwright_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS opwright_python DESTINATION . COMPONENT runtime)
  return()
endif()

# Links lay the package out as a wheel does, so that PYTHONPATH=build/python imports it.
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/opwright/*)
foreach(folder bin include lib)
  list(APPEND entries ${PROJECT_BINARY_DIR}/${folder})
endforeach()
foreach(entry IN LISTS entries)
  get_filename_component(name ${entry} NAME)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()

# torch.compile finds our backends by the entry points in a wheel's metadata.
set(pyproject ${PROJECT_SOURCE_DIR}/pyproject.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pyproject})
file(READ ${pyproject} settings)
string(REGEX MATCH "torch_dynamo_backends]\n([^\n]+\n)+" entry_points "${settings}")
string(REPLACE "\"" "" entry_points "[${entry_points}")
file(WRITE ${package}.dist-info/entry_points.txt "${entry_points}")
file(WRITE ${package}.dist-info/METADATA
  "Metadata-Version: 2.1\nName: opwright\nVersion: ${PROJECT_VERSION}\n")
