# Plays TensorRT's part for `test` and `doctor`. Only sdk/ needs TensorRT's headers.

opwright_module(tensorrt_driver
  SOURCES inspect.cpp library.cpp loaded.cpp parser.cpp
    search.cpp
  LINK opwright_tensorrt_layer)
list(JOIN OPWRIGHT_TENSORRT_MAJORS , majors)
set_source_files_properties(library.cpp PROPERTIES
  COMPILE_DEFINITIONS OPWRIGHT_TENSORRT_MAJORS=${majors})

target_compile_options(opwright_tensorrt_driver PRIVATE -O0)

if(NOT OPWRIGHT_TENSORRT_MAJORS)
  return()
endif()

add_library(opwright_tensorrt_test_host OBJECT
  bindings.cpp case_call.cpp engines.cpp test_host.cpp)
target_link_libraries(opwright_tensorrt_test_host PUBLIC opwright_tensorrt_driver opwright_testing)
target_compile_options(opwright_tensorrt_test_host PRIVATE -O0)
target_link_libraries(opwright_cli PRIVATE opwright_tensorrt_test_host)

foreach(major IN LISTS OPWRIGHT_TENSORRT_MAJORS)
  set(loader opwright_tensorrt_${major}_loader)
  add_library(${loader} OBJECT sdk/loaded_creators.cpp)
  target_link_libraries(${loader} PRIVATE opwright_options fmt::fmt-header-only tensorrt_${major}_headers)
  target_compile_options(${loader} PRIVATE -O0)
  # Each version has classes of the same names, and the command holds them all.
  target_compile_definitions(${loader} PRIVATE nvinfer1=nvinfer1_${major} this_sdk=sdk_${major})
  target_sources(opwright_tensorrt_driver PRIVATE $<TARGET_OBJECTS:${loader}>)

  if(NOT majors MATCHES "^${major}")
    set_target_properties(${loader} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endforeach()
