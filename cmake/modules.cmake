# slipway_module(NAME USES public-libraries... PRIVATE libraries...) builds src/NAME as slipway_NAME.
#
# The folder's headers are reachable only through an include folder of its own, so an include against the
# direction of the arrows fails to compile.
function(slipway_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${name}/*.cpp")
  set(headers "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${headers}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/src/${name}" "${headers}/${name}" SYMBOLIC)
  add_library(slipway_${name} STATIC ${sources})
  target_include_directories(slipway_${name} PUBLIC "${headers}")
  target_link_libraries(slipway_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()

# slipway_embed(TARGET FOLDER...) lets the target include the files of these folders, as embedded_files.inc.
function(slipway_embed target)
  list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/" OUTPUT_VARIABLE patterns)
  list(TRANSFORM patterns APPEND "/*")
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" ${patterns})
  list(FILTER names EXCLUDE REGEX "__pycache__|\\.lock$")
  list(TRANSFORM names PREPEND "${PROJECT_SOURCE_DIR}/" OUTPUT_VARIABLE paths)
  set(output "${PROJECT_BINARY_DIR}/generated/embedded_files.inc")
  add_custom_command(OUTPUT "${output}" DEPENDS ${paths} VERBATIM
                     COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DFILES=${names}" "-DOUTPUT=${output}"
                             -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake")
  add_custom_target(embedded_files DEPENDS "${output}")
  add_dependencies(${target} embedded_files)
  target_include_directories(${target} PRIVATE "${PROJECT_BINARY_DIR}/generated")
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
