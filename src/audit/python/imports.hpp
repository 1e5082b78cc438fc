#pragma once

// Finds what a Python file loads when it is run, without running it.
//
// An import is *required* if it surely runs, and if its failure makes the whole file fail.
// Any other import is *optional*: it stands under an `if`, in a `try` that forgives, or in a function that is
// not known to be called.

#include <string>
#include <string_view>
#include <vector>

namespace slipway::audit {

// `from ..a.b import c, d` has the level 2, the module "a.b", and the names c and d.
struct PythonImport {
  size_t level = 0;
  std::string module;
  std::vector<std::string> names;
  bool may_be_absent = false;  // set if the code forgives a missing module, but no other failure
};

// An image may have 100,000 Python files, so each list of imports is kept as text. See parse_imports().
struct PythonCode {
  std::string required_imports;
  std::string main_imports;  // required too if the file is the main program
  std::string optional_imports;
  // The shared libraries that the file surely opens with ctypes, where the call spells out a name or a path.
  std::vector<std::string> opened_libraries;
  // The same, where the call puts a file name after a directory that the code computes.
  std::vector<std::string> bundled_libraries;
  // Whether the file may add to the places in which Python looks for modules.
  bool changes_search_path = false;
};

// Accepts any text.
PythonCode scan_python(std::string_view source);

// Parses a list of PythonCode. Each line of the list is an import, such as "..a.b c d".
// A "?" before the line stands for PythonImport::may_be_absent.
std::vector<PythonImport> parse_imports(std::string_view list);

}  // namespace slipway::audit
