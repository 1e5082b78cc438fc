# cmake -DROOT=FOLDER -DFILES=LIST -DOUTPUT=FILE -P embed.cmake writes the files as C++; see src/stack/embedded.hpp.
set(rows "")
foreach(name IN LISTS FILES)
  file(READ "${ROOT}/${name}" bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND rows "{\"${name}\", \"${bytes}\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "${rows}")
