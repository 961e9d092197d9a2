# Builds everything under the sanitizers in OPWRIGHT_SANITIZE, and makes any finding fatal.

set(OPWRIGHT_SANITIZE "" CACHE STRING "What to pass to -fsanitize=, such as address,undefined")
if(NOT OPWRIGHT_SANITIZE)
  return()
endif()

# Each library has its own copy of opwright's classes, which the vptr check takes for other types.
set(flags -fsanitize=${OPWRIGHT_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all)
add_compile_options(${flags} -g1 $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
add_link_options(${flags})
# An index past the end of a span or a vector often stays inside an allocation.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
