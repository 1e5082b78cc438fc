cmake_minimum_required(VERSION 3.22)
project(standin NONE)
include(/opt/standin.cmake)

need(CMAKE_CXX_COMPILER /opt/rocm/bin/amdclang++ Tensile_CPU_THREADS $ENV{MAX_JOBS} Python_ROOT /opt/python)
# The base has no hipblas-common.
need(LEGACY_HIPBLAS_DIRECT ON)
check("need_packages('libmsgpack-dev', 'msgpack-devel')")
check("need_python('joblib', 'msgpack', 'pyyaml')")
foreach(target ${AMDGPU_TARGETS})
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} --offload-arch=${target} -o build/Kernels-${target}.hsaco
                  WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
  install(FILES build/Kernels-${target}.hsaco DESTINATION lib/hipblaslt/library)
  string(REGEX REPLACE ":.*" "" processor ${target})
  install(FILES CMakeLists.txt DESTINATION lib/hipblaslt/library RENAME TensileLibrary_lazy_${processor}.dat)
endforeach()
list(TRANSFORM AMDGPU_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE flags)
library(hipblaslt 0.10 ${CMAKE_CXX_COMPILER} ${flags})
