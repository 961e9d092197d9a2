file(GLOB sources CONFIGURE_DEPENDS cpu/*.cpp)
file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cpp cuda/*.cu)
opwright_module(sdk SOURCES costs.cpp functions.cpp glue.cpp portable_rows.cpp shared_library.cpp ${sources}
  CUDA ${cuda_sources}
  NO_CUDA launch_check_absent.cpp
  LINK opwright_expr)
