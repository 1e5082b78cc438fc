# slipway_precompiled_header(NAME [HEADER...]) defines a target that precompiles cmake/precompiled.hpp and these
# headers. Other targets reuse the result, and must therefore be compiled with the same options.
function(slipway_precompiled_header name)
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/${name}.cpp" CONTENT "")
  add_library(${name} OBJECT "${PROJECT_BINARY_DIR}/generated/${name}.cpp")
  target_link_libraries(${name} PRIVATE fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
  target_precompile_headers(${name} PRIVATE "${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp" ${ARGN})
endfunction()
slipway_precompiled_header(common_headers)

# slipway_module(NAME USES public-libraries... PRIVATE libraries...) builds src/NAME as slipway_NAME.
#
# Each library has an include directory of its own, which holds only a symlink to the library's sources.
# So including a header of a library that is not listed fails to compile.
function(slipway_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${name}/*.cpp")
  set(headers "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${headers}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/src/${name}" "${headers}/${name}" SYMBOLIC)
  add_library(slipway_${name} STATIC ${sources})
  target_precompile_headers(slipway_${name} REUSE_FROM common_headers)
  target_include_directories(slipway_${name} PUBLIC "${headers}")
  target_link_libraries(slipway_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()

# slipway_embed(TARGET DIR...) lets the target include the files of these directories, as embedded_files.inc.
function(slipway_embed target)
  list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/" OUTPUT_VARIABLE patterns)
  list(TRANSFORM patterns APPEND "/*")
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" ${patterns})
  list(FILTER names EXCLUDE REGEX "__pycache__|\\.lock$")
  list(TRANSFORM names PREPEND "${PROJECT_SOURCE_DIR}/" OUTPUT_VARIABLE paths)
  set(directory "${PROJECT_BINARY_DIR}/generated/${target}")
  set(output "${directory}/embedded_files.inc")
  add_custom_command(OUTPUT "${output}" DEPENDS ${paths} VERBATIM
                     COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DFILES=${names}" "-DOUTPUT=${output}"
                             -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake")
  add_custom_target(${target}_files DEPENDS "${output}")
  add_dependencies(${target} ${target}_files)
  target_include_directories(${target} PRIVATE "${directory}")
endfunction()

# slipway_note_commit(TARGET) lets the target include commit.hpp, which every build brings up to date.
function(slipway_note_commit target)
  set(output "${PROJECT_BINARY_DIR}/generated/commit.hpp")
  add_custom_target(commit_header BYPRODUCTS "${output}" VERBATIM
                    COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DOUTPUT=${output}"
                            -P "${PROJECT_SOURCE_DIR}/cmake/commit.cmake")
  add_dependencies(${target} commit_header)
  target_include_directories(${target} PRIVATE "${PROJECT_BINARY_DIR}/generated")
endfunction()
