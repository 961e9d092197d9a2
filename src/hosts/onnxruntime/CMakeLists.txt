opwright_module(onnxruntime_adapter
  SOURCES adapter.cpp attributes.cpp generated_entry.cpp node.cpp shape_inference.cpp
  LINK opwright_api)
opwright_install_adapter(onnxruntime opwright_onnxruntime_adapter)

opwright_shared_library(opwright_onnxruntime
  EXPORTS RegisterCustomOps SOURCES library.cpp LINK opwright_onnxruntime_adapter)
# The runtime closes a library with the options that named it, which a session may outlive.
target_link_options(opwright_onnxruntime PRIVATE LINKER:-z,nodelete)

add_dependencies(opwright_cli opwright_onnxruntime)

target_include_directories(opwright_onnxruntime_adapter SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
# The time goes in the runtime and the kernels, so build time counts for more here than speed.
target_compile_options(opwright_onnxruntime_adapter PRIVATE $<$<CONFIG:Release>:-O1>)
