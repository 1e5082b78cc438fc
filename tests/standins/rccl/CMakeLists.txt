cmake_minimum_required(VERSION 3.22)
project(standin NONE)
include(/opt/standin.cmake)

need(CMAKE_CXX_COMPILER hipcc ROCM_PATH /opt/rocm BUILD_TESTS OFF CMAKE_REQUIRE_FIND_PACKAGE_ROCM ON)
list(TRANSFORM GPU_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE flags)
library(rccl 1.0 ${CMAKE_CXX_COMPILER} ${flags})
