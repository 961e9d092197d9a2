opwright_module(core
  SOURCES abi_values.cpp attributes.cpp device.cpp diagnostics.cpp dims.cpp dlpack.cpp dtype.cpp
    elements.cpp files.cpp fmt.cpp highway.cpp interruption.cpp process.cpp scratch.cpp status.cpp
    tensor.cpp text.cpp
  CUDA gpu.cpp gpu_card.cpp gpu_context.cpp gpu_faults.cpp gpu_profiler.cpp
  NO_CUDA gpu_absent.cpp
  LINK opwright_fmt_headers Threads::Threads ${CMAKE_DL_LIBS})
