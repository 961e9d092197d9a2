# opwright_add_plugin(<name> SPEC <file> [SOURCES <file>...] [RECURSIVE] [CASES <folder>] [OWN_TABLE])
#
# Builds the operators of a spec for every runtime that this opwright has an adapter for:
#   lib<name>.so                            for the command line, C, C++ and PyTorch
#   lib<name>_onnxruntime.so
#   tensorrt-<major>/lib<name>_tensorrt.so
# and adds their tests. Link other libraries to the target <name>_kernels.
#
# SOURCES    By default src/*.cpp and src/*.cu.
# RECURSIVE  Takes the folders under src/ too, and puts src/ on the include path. A build without
#            CUDA leaves out src/cuda/.
# CASES      A folder of case files, which the tests run beside the spec's configs.
# OWN_TABLE  The sources define opwright_library themselves (abi.h), so no glue is generated.

include("${CMAKE_CURRENT_LIST_DIR}/opwrightKernels.cmake")

# A macro, because a function cannot enable a language.
macro(_opwright_prepare_project has_cuda architectures)
  if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release or RelWithDebInfo" FORCE)
  endif()
  option(OPWRIGHT_CUDA "Build the CUDA functions if there is a toolkit" ON)
  if(${has_cuda} AND OPWRIGHT_CUDA AND NOT CMAKE_CUDA_COMPILER_LOADED)
    include(CheckLanguage)
    check_language(CUDA)
    if(CMAKE_CUDA_COMPILER)
      set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "GPU architectures")
      enable_language(CUDA)
    endif()
  endif()
  # CMake knows this flag only from 3.25.2, and Debian 12 has 3.25.1.
  if(CMAKE_CUDA_COMPILER_LOADED AND NOT cuda_std_20 IN_LIST CMAKE_CUDA_COMPILE_FEATURES)
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  endif()
endmacro()

function(_opwright_add_library name host file)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "LINK" "EXPORTS;KEEP")
  set(target ${name}_${host})
  add_library(${target} MODULE)
  target_link_libraries(${target} PRIVATE ${name}_kernels ${arg_LINK})
  # With nothing else visible, it cannot meet the copies of opwright in other libraries.
  set(exports opwright_library ${arg_EXPORTS})
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${name}_glue/${host}.map")
  file(CONFIGURE OUTPUT "${script}" CONTENT "{ global: @exports@; local: *; };\n" @ONLY)
  set(kept opwright_library ${arg_KEEP})
  list(TRANSFORM kept PREPEND LINKER:--require-defined=)
  target_link_options(${target} PRIVATE ${kept} LINKER:--no-undefined LINKER:-z,nodelete
    LINKER:-Bsymbolic -Xlinker "--version-script=${script}")
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} LINKER_LANGUAGE CXX)
endfunction()

function(_opwright_add_test name host device files)
  string(REGEX REPLACE "_[0-9]+$" "" runtime ${host})
  set(test ${name}.${host}.${device})
  add_test(NAME ${test} COMMAND opwright::cli test "${files}"
    --host ${runtime} --device ${device} --library $<TARGET_FILE:${name}_${host}> COMMAND_EXPAND_LISTS)
  set_tests_properties(${test} PROPERTIES SKIP_REGULAR_EXPRESSION
    "opwright: there is no usable GPU;opwright: cannot load ONNX Runtime;[^0-9]0 passed, 0 failed")
endfunction()

function(opwright_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "RECURSIVE;OWN_TABLE" "SPEC;CASES" "SOURCES")
  get_target_property(has_cuda opwright::opwright OPWRIGHT_CUDA)
  set(devices cpu cuda)
  if(NOT has_cuda)
    set(devices cpu)
    message(STATUS "${name}: no CUDA functions. They need nvcc, and an opwright that was built with it.")
  endif()
  _opwright_add_kernels(${name} "${has_cuda}" opwright::cli generate --glue)
  target_link_libraries(${name}_kernels PUBLIC opwright::opwright)
  # A plain loop over Half cannot be vectorised, and unrolling takes a quarter off its time.
  target_compile_options(${name}_kernels PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-funroll-loops>)

  get_filename_component(files "${arg_SPEC}" ABSOLUTE)
  if(arg_CASES)
    get_filename_component(folder "${arg_CASES}" ABSOLUTE)
    _opwright_escape_pattern(folder)
    file(GLOB cases CONFIGURE_DEPENDS "${folder}/*.json")
    list(APPEND files ${cases})
  endif()

  _opwright_add_library(${name} native ${name} LINK opwright::opwright)
  foreach(device IN LISTS devices)
    _opwright_add_test(${name} native ${device} "${files}")
  endforeach()

  _opwright_add_library(${name} onnxruntime ${name}_onnxruntime
    LINK opwright::onnxruntime_adapter EXPORTS RegisterCustomOps KEEP RegisterCustomOps)
  foreach(device IN LISTS devices)
    _opwright_add_test(${name} onnxruntime ${device} "${files}")
  endforeach()

  get_target_property(hosts opwright::opwright OPWRIGHT_ADAPTERS)
  list(FILTER hosts INCLUDE REGEX "^tensorrt")
  if(NOT hosts)
    message(STATUS "${name}: no TensorRT plugin. To get one, build opwright again with "
      "TensorRT_ROOT set to the folder of that SDK.")
  endif()
  foreach(host IN LISTS hosts)
    _opwright_add_library(${name} ${host} ${name}_tensorrt LINK opwright::${host}_adapter
      EXPORTS getCreators getPluginCreators setLoggerFinder opwright_tensorrt_*
      KEEP opwright_generated_exports)
    string(REPLACE _ - folder ${host})
    set_target_properties(${name}_${host} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
    foreach(device IN LISTS devices)
      _opwright_add_test(${name} ${host} ${device} "${files}")
    endforeach()
  endforeach()
endfunction()
