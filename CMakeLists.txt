cmake_minimum_required(VERSION 3.25)
project(slipway VERSION 0.1.0 LANGUAGES CXX)

option(SLIPWAY_TESTS "Build the unit tests" ON)
option(SLIPWAY_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
set(SLIPWAY_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/modules.cmake)

# One library a folder. A folder may include only the folders that it links, directly or not.
slipway_module(base USES fmt::fmt Threads::Threads PRIVATE OpenSSL::Crypto)
slipway_module(dockerfile USES slipway_base PRIVATE nlohmann_json::nlohmann_json PkgConfig::re2)
slipway_module(image USES slipway_base nlohmann_json::nlohmann_json
               PRIVATE PkgConfig::archive PkgConfig::zstd PkgConfig::isal PkgConfig::deflate)
slipway_module(plan USES slipway_dockerfile slipway_image)
slipway_module(check USES slipway_plan PRIVATE PkgConfig::re2)
slipway_module(site USES slipway_base PRIVATE PkgConfig::toml)
slipway_module(net USES slipway_site PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(slipway_net SYSTEM PRIVATE ${curl_INCLUDE_DIRS})
slipway_module(registry USES slipway_image slipway_net PRIVATE OpenSSL::Crypto)
slipway_module(store USES slipway_image PRIVATE PkgConfig::sqlite)
slipway_module(sandbox USES slipway_base PRIVATE nlohmann_json::nlohmann_json PkgConfig::seccomp)
slipway_module(build USES slipway_plan slipway_site slipway_net slipway_registry slipway_store slipway_sandbox
               PRIVATE PkgConfig::re2)
slipway_module(exporter USES slipway_store slipway_registry)
slipway_module(gpu USES slipway_base PRIVATE nlohmann_json::nlohmann_json PkgConfig::zstd ZLIB::ZLIB)
slipway_module(audit USES slipway_gpu slipway_image slipway_site PRIVATE PkgConfig::elf PkgConfig::re2 PkgConfig::sqlite ${CMAKE_DL_LIBS})
slipway_module(stack USES slipway_gpu slipway_dockerfile slipway_registry)
slipway_embed(slipway_stack kit presets recipes)
slipway_module(cli USES slipway_check slipway_audit slipway_build slipway_exporter slipway_stack PRIVATE CLI11::CLI11 PkgConfig::re2)
foreach(target slipway_net slipway_cli)
  target_compile_definitions(${target} PRIVATE SLIPWAY_VERSION="${PROJECT_VERSION}")
endforeach()

add_executable(slipway src/main.cpp)
target_link_libraries(slipway PRIVATE slipway_cli)

if(SLIPWAY_TESTS OR SLIPWAY_FUZZ)
  enable_testing()
  add_subdirectory(tests)
endif()
