# cmake -DROOT=FOLDER -DOUTPUT=FILE -P commit.cmake writes the source's commit as C++, if it has changed.
set(commit "$Format:%H$") # git archive fills this in
if(EXISTS "${ROOT}/.git")
  execute_process(COMMAND git -C "${ROOT}" rev-parse HEAD OUTPUT_VARIABLE commit ERROR_QUIET)
  execute_process(COMMAND git -C "${ROOT}" --no-optional-locks status --porcelain --untracked-files=no
                  OUTPUT_VARIABLE changes ERROR_QUIET)
endif()
if(commit MATCHES "^[0-9a-f]+")
  string(SUBSTRING "${commit}" 0 12 commit)
  if(changes)
    string(APPEND commit ", modified")
  endif()
elseif(EXISTS "${OUTPUT}")
  return() # such as under sudo, when git refuses another user's repository
else()
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT "${OUTPUT}" CONTENT "#pragma once\nconstexpr const char* kCommit = \"${commit}\";\n")
