file(GLOB sources CONFIGURE_DEPENDS *.cpp)
opwright_module(runtime SOURCES ${sources}
  LINK opwright_formats opwright_sdk ${CMAKE_DL_LIBS})
# The property is that of the target that is being linked. See opwright_share_kernels.
target_link_libraries(opwright_runtime INTERFACE
  $<IF:$<BOOL:$<TARGET_PROPERTY:OPWRIGHT_SHARES_KERNELS>>,opwright_c,opwright_operators>)
