opwright_module(torch_adapter
  SOURCES boxed_arguments.cpp boxed_call.cpp errand.cpp generated_entry.cpp register.cpp schema.cpp
    stable_abi.cpp tensor.cpp threads.cpp
  LINK opwright_api ${CMAKE_DL_LIBS})
opwright_install_adapter(torch opwright_torch_adapter)

opwright_shared_library(opwright_torch
  EXPORTS opwright_torch_error SOURCES library.cpp LINK opwright_torch_adapter)
opwright_share_kernels(opwright_torch .)
# PyTorch's dispatcher keeps the kernels for as long as the process lives.
target_link_options(opwright_torch PRIVATE LINKER:-z,nodelete)
