opwright_test(kernels SOURCES thread_pool_test.cpp LINK opwright_kernels)
