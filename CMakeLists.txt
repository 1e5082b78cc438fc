cmake_minimum_required(VERSION 3.25)
project(slipway VERSION 0.2.0 DESCRIPTION "Builds and audits GPU machine-learning container images" LANGUAGES CXX)

option(SLIPWAY_TESTS "Build the unit tests" OFF)
option(SLIPWAY_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
set(SLIPWAY_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/modules.cmake)

# Each directory of src/ is one library. A library can include only the libraries that it uses.
# A library's own users can include those under USES too, but not those under PRIVATE.
slipway_module(base USES fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
               PRIVATE OpenSSL::Crypto PkgConfig::toml PkgConfig::uriparser PkgConfig::utf8proc)
slipway_module(events USES slipway_base)
slipway_module(dockerfile USES slipway_base PRIVATE PkgConfig::re2)
slipway_module(image USES slipway_base PRIVATE PkgConfig::archive PkgConfig::zstd PkgConfig::isal PkgConfig::deflate)
slipway_module(plan USES slipway_dockerfile slipway_image)
slipway_module(check USES slipway_plan PRIVATE PkgConfig::re2)
slipway_module(site USES slipway_base)
slipway_module(git USES slipway_site)
slipway_module(net USES slipway_site PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(slipway_net SYSTEM PRIVATE ${curl_INCLUDE_DIRS})
slipway_module(registry USES slipway_image slipway_net)
slipway_module(store USES slipway_image PRIVATE PkgConfig::sqlite)
slipway_module(compiles USES slipway_base PRIVATE OpenSSL::Crypto PkgConfig::re2)
slipway_module(sandbox USES slipway_compiles PRIVATE PkgConfig::re2 PkgConfig::seccomp PkgConfig::yaml)
slipway_module(doctor USES slipway_store slipway_sandbox)
slipway_module(importer USES slipway_doctor slipway_registry)
slipway_module(exporter USES slipway_store slipway_registry)
slipway_module(cache USES slipway_events slipway_store slipway_registry)
slipway_module(team USES slipway_cache slipway_compiles)
slipway_module(engine USES slipway_plan slipway_team slipway_git slipway_importer PRIVATE PkgConfig::re2)
slipway_module(cluster USES slipway_engine)
slipway_module(gpu USES slipway_base PRIVATE PkgConfig::zstd ZLIB::ZLIB)
slipway_module(audit USES slipway_gpu slipway_image
               PRIVATE slipway_check PkgConfig::elf PkgConfig::re2 PkgConfig::sqlite ${CMAKE_DL_LIBS})
slipway_embed(slipway_audit knowledge)
slipway_module(stack USES slipway_gpu slipway_dockerfile slipway_git slipway_registry PRIVATE PkgConfig::archive PkgConfig::re2)
slipway_embed(slipway_stack kit presets recipes)
slipway_module(driver USES slipway_audit slipway_cache slipway_check slipway_exporter slipway_importer slipway_stack
               PRIVATE slipway_cluster slipway_engine PkgConfig::re2)
slipway_module(bake USES slipway_base PRIVATE slipway_image PkgConfig::re2 PkgConfig::yaml)
slipway_module(cli USES slipway_bake slipway_driver PRIVATE CLI11::CLI11 PkgConfig::re2)
foreach(target slipway_net slipway_cluster slipway_driver slipway_cli)
  target_compile_definitions(${target} PRIVATE SLIPWAY_VERSION="${PROJECT_VERSION}")
endforeach()

if(SLIPWAY_SANITIZE)
  add_library(sanitizer_options OBJECT src/sanitizer_options.cpp)
  link_libraries(sanitizer_options)  # into every program below, the unit tests included
endif()

add_executable(slipway src/main.cpp)
target_link_libraries(slipway PRIVATE slipway_cli)
slipway_note_commit(slipway)

include(cmake/install.cmake)

if(SLIPWAY_TESTS OR SLIPWAY_FUZZ)
  enable_testing()
  add_subdirectory(tests)
endif()
