# opwright_add_plugin(<name> SPEC <file> [SOURCES <file>...] [RECURSIVE] [CASES <folder>] [OWN_TABLE])
#
# Builds the operators of a spec for every runtime that this opwright has an adapter for:
#   lib<name>.so                            for the command line, C, C++ and PyTorch's Python
#   lib<name>_torch.so                      for PyTorch without Python
#   lib<name>_onnxruntime.so
#   tensorrt-<major>/lib<name>_tensorrt.so
# and adds their tests and their install rules. Link other libraries to the target <name>_kernels.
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
  set(_opwright_default_architectures "${architectures}")
  set(OPWRIGHT_SANITIZE "" CACHE STRING "Test under a sanitizer: address, or cuda for compute-sanitizer")
  if(SKBUILD)
    set(OPWRIGHT_PYTHON "${Python_EXECUTABLE}")
  endif()
  set(OPWRIGHT_PYTHON python3 CACHE STRING "The Python that compiles Triton kernels")
  # CMake knows this flag only from 3.25.2, and Debian 12 has 3.25.1.
  if(CMAKE_CUDA_COMPILER_LOADED AND NOT cuda_std_20 IN_LIST CMAKE_CUDA_COMPILE_FEATURES)
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  endif()
endmacro()

# It reads `package` and `spec` from opwright_add_plugin.
function(_opwright_add_library name host file)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "LINK;FOLDER" "EXPORTS;KEEP")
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
  if(arg_FOLDER)
    set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${arg_FOLDER})
  endif()
  install(TARGETS ${target} DESTINATION "${package}lib/${arg_FOLDER}")
  # `opwright test` finds the spec's reference script through this file, which is not installed.
  file(GENERATE OUTPUT "$<TARGET_FILE:${target}>.spec-path" CONTENT "${spec}")
endfunction()

function(_opwright_sanitize target)
  if(OPWRIGHT_SANITIZE STREQUAL address)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=address -g>)
    target_link_options(${target} PUBLIC -fsanitize=address $<$<CXX_COMPILER_ID:Clang>:-shared-libasan>)
  elseif(OPWRIGHT_SANITIZE STREQUAL cuda)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)
  elseif(OPWRIGHT_SANITIZE)
    message(FATAL_ERROR "OPWRIGHT_SANITIZE is '${OPWRIGHT_SANITIZE}', but must be address or cuda.")
  endif()
endfunction()

# Sets `launcher` to what must start a test of that device.
function(_opwright_find_launcher device)
  set(launcher "" PARENT_SCOPE)
  if(OPWRIGHT_SANITIZE STREQUAL address)
    set(runtime libasan.so)
    if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
      set(runtime libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so)
    endif()
    execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=${runtime}
      OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
    # CUDA maps memory in the sanitizer's shadow gap, and runtimes never free all of theirs.
    set(launcher env "LD_PRELOAD=${runtime}" ASAN_OPTIONS=protect_shadow_gap=0:detect_leaks=0 PARENT_SCOPE)
  elseif(OPWRIGHT_SANITIZE STREQUAL cuda AND device STREQUAL cuda)
    get_filename_component(toolkit "${CMAKE_CUDA_COMPILER}" DIRECTORY)
    find_program(OPWRIGHT_COMPUTE_SANITIZER compute-sanitizer HINTS "${toolkit}" REQUIRED)
    set(launcher "${OPWRIGHT_COMPUTE_SANITIZER}" --error-exitcode 1 --report-api-errors no PARENT_SCOPE)
  endif()
endfunction()

function(_opwright_add_test name host device files)
  string(REGEX REPLACE "_[0-9]+$" "" runtime ${host})
  set(test ${name}.${host}.${device})
  _opwright_find_launcher(${device})
  if(launcher)
    set(no_guards --no-guards)
  endif()
  add_test(NAME ${test} COMMAND ${launcher} $<TARGET_FILE:opwright::cli> test "${files}" ${no_guards}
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
  set(triton "--python=${OPWRIGHT_PYTHON}")
  if(has_cuda)
    # Triton needs numbers, and CMake also takes words such as "native".
    string(REGEX MATCHALL "[0-9]+" architectures "${CMAKE_CUDA_ARCHITECTURES}")
    if(NOT architectures)
      string(REGEX MATCHALL "[0-9]+" architectures "${_opwright_default_architectures}")
    endif()
    list(REMOVE_DUPLICATES architectures)
    list(JOIN architectures , architectures)
    list(APPEND triton --architectures=${architectures})
  endif()
  _opwright_add_kernels(${name} "${has_cuda}" opwright::cli generate --glue ${triton})
  _opwright_sanitize(${name}_kernels)
  target_link_libraries(${name}_kernels PUBLIC opwright::opwright)
  # A plain loop over Half cannot be vectorised, and unrolling takes a quarter off its time.
  target_compile_options(${name}_kernels PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-funroll-loops>)

  # Messages of failed assertions name files, and a library must hold no path of this machine.
  get_filename_component(prefix "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../.." ABSOLUTE)
  target_compile_options(${name}_kernels PRIVATE
    "$<$<COMPILE_LANGUAGE:C,CXX>:-fmacro-prefix-map=${prefix}/=;-fmacro-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}/=>")

  set(package "")
  if(SKBUILD)
    set(package ${name}/)
    configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/package.py.in" ${name}_glue/__init__.py @ONLY)
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${name}_glue/__init__.py" DESTINATION ${name})
  endif()

  get_filename_component(spec "${arg_SPEC}" ABSOLUTE)
  set(files "${spec}")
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

  _opwright_add_library(${name} torch ${name}_torch
    LINK opwright::torch_adapter EXPORTS opwright_torch_error KEEP opwright_torch_error)

  get_target_property(hosts opwright::opwright OPWRIGHT_ADAPTERS)
  list(FILTER hosts INCLUDE REGEX "^tensorrt")
  if(NOT hosts)
    message(STATUS "${name}: no TensorRT plugin. To get one, build opwright again with "
      "TensorRT_ROOT set to the folder of that SDK.")
  endif()
  foreach(host IN LISTS hosts)
    string(REPLACE _ - folder ${host})
    _opwright_add_library(${name} ${host} ${name}_tensorrt FOLDER ${folder} LINK opwright::${host}_adapter
      EXPORTS getCreators getPluginCreators setLoggerFinder opwright_tensorrt_* opwright_replace_nvidia_plugins
      KEEP opwright_generated_exports)
    foreach(device IN LISTS devices)
      _opwright_add_test(${name} ${host} ${device} "${files}")
    endforeach()
  endforeach()
endfunction()
