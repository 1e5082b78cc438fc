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
