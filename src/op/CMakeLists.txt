opwright_module(op SOURCES operator.cpp plan.cpp LINK opwright_spec opwright_kernels)
