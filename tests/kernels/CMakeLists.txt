opwright_test(kernels SOURCES divisor_test.cpp thread_pool_test.cpp LINK opwright_sdk)
