# Gathers the licences of the code that is compiled into what opwright ships, from the libraries'
# own files, and installs them beside its own in share/doc/opwright/.

set(notices ${PROJECT_BINARY_DIR}/THIRD_PARTY_NOTICES)
file(WRITE ${notices} "opwright's programs and libraries contain code from these projects.\n")

# opwright_add_notice(<project> <pattern>...)
# Takes the first file that matches: a licence, or a header that starts with one.
function(opwright_add_notice project)
  foreach(pattern IN LISTS ARGN)
    file(GLOB found ${pattern})
    list(APPEND files ${found})
  endforeach()
  if(NOT files)
    message(WARNING "The notices lack ${project}, since there is no ${ARGN}")
    return()
  endif()
  list(GET files 0 file)
  file(READ ${file} text)
  if(file MATCHES "\\.(h|cuh)$")
    string(FIND "${text}" "\n#" end)
    string(SUBSTRING "${text}" 0 ${end} text)
  endif()
  file(APPEND ${notices} "\n======== ${project} ========\n\n${text}\n")
endfunction()

# Where tools/fetch_libraries.py puts them.
foreach(package cli11 dlpack fmt libhwy nlohmann_json onnxruntime-cpp yaml-cpp-static)
  list(TRANSFORM CMAKE_PREFIX_PATH APPEND /share/licenses/${package}/LICENSE* OUTPUT_VARIABLE places)
  opwright_add_notice(${package} ${places})
endforeach()

if(OPWRIGHT_HAS_CUDA)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda)
  set(sort cub/device/device_radix_sort.cuh)
  opwright_add_notice("CUDA runtime" ${cuda}/cuda_runtime_api.h)
  opwright_add_notice(NVTX ${cuda}/nvtx3/nvToolsExt.h)
  opwright_add_notice(CUB ${cuda}/cccl/${sort} ${cuda}/${sort})
endif()

foreach(major IN LISTS OPWRIGHT_TENSORRT_MAJORS)
  opwright_add_notice("TensorRT ${major}" ${OPWRIGHT_TENSORRT_${major}_INCLUDE}/NvInferRuntime.h)
endforeach()

if(nanobind_FOUND)
  opwright_add_notice(nanobind ${NB_DIR}-*.dist-info/licenses/LICENSE)
  opwright_add_notice(robin-map ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h)
endif()

install(FILES LICENSE ${notices} DESTINATION share/doc/opwright COMPONENT runtime)
