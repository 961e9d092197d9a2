# Apart from the rest of model/, which the hosts use, because this uses the hosts.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
opwright_module(doctor SOURCES ${sources}
  LINK opwright_model opwright_library opwright_tensorrt_driver ${CMAKE_DL_LIBS})
target_include_directories(opwright_doctor SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_compile_options(opwright_doctor PRIVATE -O0)
