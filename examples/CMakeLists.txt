# All the examples at once. Each folder is also a project of its own.
cmake_minimum_required(VERSION 3.22)
project(examples LANGUAGES CXX)
enable_testing()

find_package(opwright 0.1 REQUIRED COMPONENTS plugin)

foreach(example concat conv2d linear resize rms_norm snake swiglu unique)
  add_subdirectory(${example})
endforeach()
