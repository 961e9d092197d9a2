cmake_minimum_required(VERSION 3.22)
project(gather_scatter LANGUAGES CXX)
enable_testing()

if(NOT COMMAND opwright_add_plugin)
  find_package(opwright REQUIRED COMPONENTS plugin)
endif()

opwright_add_plugin(gather_scatter SPEC spec.yaml RECURSIVE CASES cases)
# Results must not depend on whether a CPU has fused multiply-add.
target_compile_options(gather_scatter_kernels PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
