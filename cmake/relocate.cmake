# CPack runs this on the installed tree. It makes the archive independent of its host's libraries and of its place:
#
#   bin/slipway           a shell script that starts the loader
#   lib/slipway/slipway   the dynamic loader, named so that ps shows the process as slipway
#   lib/slipway/program   the program, and beside it every library that it needs, the C library too
#
# src/base/self.cpp knows this layout.
cmake_minimum_required(VERSION 3.25)
if(NOT CPACK_GENERATOR STREQUAL "TGZ")
  return()
endif()
set(top "${CPACK_TEMPORARY_DIRECTORY}")
set(own "${top}/lib/slipway")
file(MAKE_DIRECTORY "${own}")
file(RENAME "${top}/bin/slipway" "${own}/program")
configure_file("${CMAKE_CURRENT_LIST_DIR}/launcher.sh" "${top}/bin/slipway" COPYONLY)

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${own}/program" RESOLVED_DEPENDENCIES_VAR linked)
list(FILTER linked INCLUDE REGEX "/libc\\.so\\.6$")
cmake_path(GET linked PARENT_PATH system)
# These are loaded later. The parts of the C library must not come from another version of it.
set(late libcurl.so.4 libdl.so.2 libpthread.so.0 libresolv.so.2 librt.so.1)
list(TRANSFORM late PREPEND "${system}/")
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${own}/program" MODULES ${late} RESOLVED_DEPENDENCIES_VAR libraries
     CONFLICTING_DEPENDENCIES_PREFIX twice)
foreach(name IN LISTS twice_FILENAMES) # one file that is found by two paths, as /lib is /usr/lib
  list(GET twice_${name} 0 library)
  list(APPEND libraries "${library}")
endforeach()

set(notices "${top}/share/doc/slipway/libraries")
file(MAKE_DIRECTORY "${notices}")
set(packages "")
foreach(library IN LISTS libraries late)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH "${library}" file)
  string(REGEX REPLACE "^ld-linux.*" slipway name "${name}")
  file(COPY_FILE "${file}" "${own}/${name}")

  # Each library's licence goes with it, and the version of its source.
  string(REGEX REPLACE "^/usr" "*" pattern "${file}")
  execute_process(COMMAND dpkg-query --search "${pattern}" OUTPUT_VARIABLE owner COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE ":.*" "" package "${owner}")
  file(COPY_FILE "/usr/share/doc/${package}/copyright" "${notices}/${package}.txt")
  list(APPEND packages "${package}")
endforeach()
list(REMOVE_DUPLICATES packages)
execute_process(COMMAND dpkg-query --show "--showformat=\${Package} from Debian's \${source:Package} \${source:Version}\n"
                        ${packages} OUTPUT_FILE "${notices}/SOURCES" COMMAND_ERROR_IS_FATAL ANY)
