opwright_test(core SOURCES dtype_test.cpp tensor_test.cpp LINK opwright_core)
