cmake_minimum_required(VERSION 3.22)
project(plain LANGUAGES C CXX)
enable_testing()

find_package(opwright REQUIRED COMPONENTS plugin)

opwright_add_plugin(plain SPEC spec.yaml SOURCES plain.c OWN_TABLE)

add_executable(caller caller.c)
target_link_libraries(caller PRIVATE opwright::c)
