# Lays out what other projects build against, in the build folder and an install prefix alike:
#   include/opwright/       the public headers
#   lib/opwright/           static libraries, with those of other people that they need
#   lib/cmake/opwright/     what find_package(opwright) reads

include(CMakePackageConfigHelpers)

set(archive_folder ${PROJECT_BINARY_DIR}/lib/opwright)
set(config_folder ${PROJECT_BINARY_DIR}/lib/cmake/opwright)

# Adds `target` and the modules that it links to `modules`, except those in `packed`.
function(opwright_collect_modules target)
  if(NOT target MATCHES "^opwright_" OR target IN_LIST modules OR target IN_LIST packed)
    return()
  endif()
  get_target_property(type ${target} TYPE)
  if(type STREQUAL STATIC_LIBRARY)
    list(APPEND modules ${target})
    get_target_property(linked ${target} LINK_LIBRARIES)
    foreach(dependency IN LISTS linked)
      opwright_collect_modules(${dependency})
    endforeach()
    set(modules ${modules} PARENT_SCOPE)
  endif()
endfunction()

# One archive of all those modules, so that how the source is divided is no part of the package.
function(opwright_pack name)
  set(modules)
  foreach(target IN LISTS ARGN)
    opwright_collect_modules(${target})
  endforeach()
  list(TRANSFORM modules REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
  set(archive opwright_packed_${name})
  if(opwright_operators IN_LIST modules)
    get_property(families GLOBAL PROPERTY OPWRIGHT_FAMILY_OBJECTS)
    set_source_files_properties(${families} PROPERTIES GENERATED ON EXTERNAL_OBJECT ON)
    list(APPEND objects ${families})
  endif()
  add_library(${archive} STATIC ${objects})
  set_target_properties(${archive} PROPERTIES
    OUTPUT_NAME opwright_${name} LINKER_LANGUAGE CXX ARCHIVE_OUTPUT_DIRECTORY ${archive_folder})
  add_dependencies(${archive} ${modules})
  install(TARGETS ${archive} DESTINATION lib/opwright COMPONENT development)
  # What `opwright generate` writes must build against the folder that the command is in.
  add_dependencies(opwright_cli ${archive})
  set(modules ${modules} PARENT_SCOPE)
endfunction()

function(opwright_bundle file name)
  configure_file(${file} ${archive_folder}/${name} COPYONLY)
  get_filename_component(folder lib/opwright/${name} DIRECTORY)
  install(FILES ${archive_folder}/${name} DESTINATION ${folder} COMPONENT development)
endfunction()

opwright_pack(cxx opwright_api opwright_operators opwright_triton)
set(packed ${modules})
get_property(OPWRIGHT_ADAPTERS GLOBAL PROPERTY OPWRIGHT_ADAPTERS)
foreach(host IN LISTS OPWRIGHT_ADAPTERS)
  get_property(target GLOBAL PROPERTY OPWRIGHT_ADAPTER_${host})
  opwright_pack(${host}_adapter ${target})
endforeach()

get_target_property(yaml_archive yaml-cpp::yaml-cpp LOCATION)
opwright_bundle(${yaml_archive} libyaml-cpp.a)
opwright_bundle(${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h include/dlpack/dlpack.h)
find_path(HWY_HEADERS highway.h PATHS ${HWY_INCLUDE_DIRS} PATH_SUFFIXES hwy NO_DEFAULT_PATH REQUIRED)
file(COPY ${HWY_HEADERS} DESTINATION ${archive_folder}/include REGEX "/(contrib|tests)$" EXCLUDE)
file(COPY ${HWY_HEADERS}/contrib/math DESTINATION ${archive_folder}/include/hwy/contrib)
install(DIRECTORY ${archive_folder}/include/hwy DESTINATION lib/opwright/include COMPONENT development)
if(OPWRIGHT_HAS_CUDA)
  get_target_property(cuda_archive CUDA::cudart_static LOCATION)
  opwright_bundle(${cuda_archive} libcudart_static.a)
endif()

file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
install(DIRECTORY include/opwright DESTINATION include COMPONENT development)

configure_file(cmake/package/opwrightConfig.cmake.in ${config_folder}/opwrightConfig.cmake @ONLY)
foreach(script opwrightKernels.cmake opwrightPlugin.cmake package.py.in)
  configure_file(cmake/package/${script} ${config_folder}/${script} COPYONLY)
endforeach()
write_basic_package_version_file(${config_folder}/opwrightConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${config_folder} DESTINATION lib/cmake COMPONENT development)
