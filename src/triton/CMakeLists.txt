# It has no use without CUDA, where a project's build compiles no Triton kernel either.
opwright_module(triton SOURCES code.cpp CUDA instance.cpp LINK opwright_formats opwright_sdk)
