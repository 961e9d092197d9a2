# Only ONNX Runtime's headers are needed: the runtime hands its functions to what it loads.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h REQUIRED
  PATH_SUFFIXES onnxruntime onnxruntime/core/session)

opwright_module(onnxruntime_adapter
  SOURCES adapter.cpp attributes.cpp generated_entry.cpp node.cpp shape_inference.cpp
  LINK opwright_api)
opwright_install_adapter(onnxruntime opwright_onnxruntime_adapter)

opwright_shared_library(opwright_onnxruntime
  EXPORTS RegisterCustomOps SOURCES library.cpp LINK opwright_onnxruntime_adapter)
# The runtime closes a library with the options that named it, which a session may outlive.
target_link_options(opwright_onnxruntime PRIVATE LINKER:-z,nodelete)

opwright_module(onnxruntime_driver
  SOURCES driver/load_model.cpp driver/load_runtime.cpp driver/session.cpp LINK opwright_core)
target_include_directories(opwright_onnxruntime_driver SYSTEM PUBLIC ${ONNXRUNTIME_INCLUDE_DIR})
target_compile_options(opwright_onnxruntime_driver PRIVATE -O0)

add_library(opwright_onnxruntime_test_host OBJECT driver/one_node_model.cpp driver/test_host.cpp)
target_link_libraries(opwright_onnxruntime_test_host PUBLIC
  opwright_harness opwright_model opwright_onnxruntime_driver)
target_link_libraries(opwright_cli PRIVATE opwright_onnxruntime_test_host)
add_dependencies(opwright_cli opwright_onnxruntime)

target_include_directories(opwright_onnxruntime_adapter SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
# The time goes in the runtime and the kernels, so build time counts for more here than speed.
target_compile_options(opwright_onnxruntime_adapter PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_options(opwright_onnxruntime_test_host PRIVATE -O0)
