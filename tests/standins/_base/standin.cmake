# What a stand-in's CMakeLists.txt checks and compiles with.

# need(NAME VALUE...)
function(need)
  while(ARGN)
    list(POP_FRONT ARGN name value)
    if(NOT "${${name}}" STREQUAL "${value}")
      message(FATAL_ERROR "The stand-in needs ${name}=${value}, not '${${name}}'")
    endif()
  endwhile()
endfunction()

# Evaluates a call of standin.py.
function(check call)
  execute_process(COMMAND python3 -c "from standin import *; ${call}" COMMAND_ERROR_IS_FATAL ANY
                  WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
endfunction()

# library(NAME VERSION COMPILER [FLAG...]) installs lib/libNAME.so.VERSION and its two links.
function(library name version)
  string(REGEX MATCH "^[0-9]+" major ${version})
  set(file ${CMAKE_BINARY_DIR}/lib${name}.so)
  add_custom_target(${name} ALL VERBATIM COMMAND ${ARGN} -shared -Wl,-soname,lib${name}.so.${major} -o ${file}.${version})
  file(CREATE_LINK lib${name}.so.${version} ${file}.${major} SYMBOLIC)
  file(CREATE_LINK lib${name}.so.${major} ${file} SYMBOLIC)
  install(FILES ${file} ${file}.${major} ${file}.${version} DESTINATION lib)
endfunction()
