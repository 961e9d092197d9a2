cmake_minimum_required(VERSION 3.22)
project(take LANGUAGES CXX)
enable_testing()

find_package(opwright 0.1 REQUIRED COMPONENTS plugin HINTS "/opt/opwright")

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp src/*.cu)
opwright_add_plugin(take SPEC spec.yaml SOURCES ${sources})
