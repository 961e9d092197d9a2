if(OPWRIGHT_HAS_CUDA)
  add_executable(host_cost host_cost.cu)
  target_link_libraries(host_cost PRIVATE opwright_api)
endif()
