file(GLOB sources CONFIGURE_DEPENDS cpu/*.cpp)
file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cpp cuda/*.cu)
opwright_module(kernels SOURCES ${sources} CUDA ${cuda_sources} LINK opwright_core)
