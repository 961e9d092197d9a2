#   layer/    all of a plugin but its interface, in plain code that is always built
#   sdk/      what needs TensorRT's headers, built once for each major version

opwright_module(tensorrt_layer
  SOURCES layer/fields.cpp layer/format_choice.cpp layer/layer.cpp layer/loaded_runtimes.cpp
    layer/log.cpp layer/plugin.cpp layer/port.cpp layer/precisions.cpp layer/runner.cpp
    layer/serialization.cpp layer/settings.cpp generated_entry.cpp
  CUDA layer/gpu.cpp
  NO_CUDA layer/gpu_absent.cpp
  LINK opwright_api ${CMAKE_DL_LIBS})

# The time goes in the kernels, so build time counts for more here than speed.
set(light_optimisation $<$<CONFIG:Release>:-O1>)
target_compile_options(opwright_tensorrt_layer PRIVATE ${light_optimisation})

if(NOT OPWRIGHT_TENSORRT_MAJORS)
  return()
endif()

add_library(opwright_tensorrt_contents OBJECT library.cpp)
target_link_libraries(opwright_tensorrt_contents PRIVATE opwright_options)

foreach(major IN LISTS OPWRIGHT_TENSORRT_MAJORS)
  set(sdk tensorrt_${major}_headers)
  add_library(${sdk} INTERFACE)
  target_include_directories(${sdk} SYSTEM INTERFACE
    ${OPWRIGHT_TENSORRT_${major}_INCLUDE} ${CUDAToolkit_INCLUDE_DIRS})
  # TensorRT has deprecated IPluginV2, and its users have not.
  target_compile_options(${sdk} INTERFACE -Wno-deprecated-declarations)

  set(adapter opwright_tensorrt_${major}_adapter)
  opwright_module(tensorrt_${major}_adapter
    SOURCES sdk/entry_points.cpp sdk/node.cpp sdk/plugin_v2.cpp LINK opwright_tensorrt_layer)
  target_link_libraries(${adapter} PRIVATE ${sdk})
  target_compile_options(${adapter} PRIVATE ${light_optimisation})
  opwright_install_adapter(tensorrt_${major} ${adapter})
  if(major GREATER_EQUAL 10)
    target_sources(${adapter} PRIVATE sdk/plugin_v3.cpp)
    set(entry_point getCreators)
  else()
    set(entry_point getPluginCreators)
  endif()

  set(library opwright_tensorrt_${major})
  opwright_shared_library(${library} FOLDER tensorrt-${major}
    EXPORTS ${entry_point} setLoggerFinder opwright_tensorrt_* opwright_replace_nvidia_plugins
    SOURCES $<TARGET_OBJECTS:opwright_tensorrt_contents> LINK ${adapter})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME opwright_tensorrt NO_SONAME ON)
  # A registry keeps replacements after whoever made the call has closed the library.
  target_link_options(${library} PRIVATE LINKER:-z,nodelete)
  add_dependencies(opwright_cli ${library})

  # Linters read each file once, with the newest headers.
  if(NOT OPWRIGHT_TENSORRT_MAJORS MATCHES "^${major}")
    set_target_properties(${adapter} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endforeach()
