cmake_minimum_required(VERSION 3.22)
project(swiglu LANGUAGES CXX)
enable_testing()

find_package(opwright 0.1 REQUIRED COMPONENTS plugin)

opwright_add_plugin(swiglu SPEC spec.yaml)
