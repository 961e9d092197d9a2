opwright_module(expr SOURCES dim.cpp evaluate.cpp expr.cpp parse.cpp size.cpp symbols.cpp LINK opwright_core)
