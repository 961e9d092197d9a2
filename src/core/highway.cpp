// Highway's assertions, which debug and sanitizer builds have, call this function of its library.

#include <hwy/base.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

void hwy::Abort(const char* file, int line, const char* format, ...) {
  std::fprintf(stderr, "%s:%d: ", file, line);
  std::va_list arguments;
  va_start(arguments, format);
  std::vfprintf(stderr, format, arguments);
  va_end(arguments);
  std::abort();
}
