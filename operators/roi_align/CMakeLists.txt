cmake_minimum_required(VERSION 3.22)
project(roi_align LANGUAGES CXX)
enable_testing()

if(NOT COMMAND opwright_add_plugin)
  find_package(opwright REQUIRED COMPONENTS plugin)
endif()

opwright_add_plugin(roi_align SPEC spec.yaml RECURSIVE CASES cases)
# Coordinates must not depend on whether a CPU has fused multiply-add.
target_compile_options(roi_align_kernels PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
