cmake_minimum_required(VERSION 3.22)
project(standin NONE)
include(/opt/standin.cmake)

need(CMAKE_PREFIX_PATH /opt/rocm CMAKE_INSTALL_PREFIX /opt/rocm CMAKE_INSTALL_LIBDIR lib BUILD_SHARED_LIBS ON)
check("need_packages('libdrm-dev libelf-dev rocm-llvm-dev xxd', 'libdrm-devel rocm-llvm-devel')")
check("need(not Path('../rccl').exists(), 'a sparse checkout')")
library(hsa-runtime64 1.18.0 /opt/rocm/llvm/bin/clang++ --offload-arch=gfx900)
install(FILES hsa.h DESTINATION include/hsa)
