#pragma once

// Helpers that the tests of src/stack share.

#include <string>
#include <vector>

#include "base/files.hpp"
#include "stack/read/matrix.hpp"
#include "stack/read/read_stack.hpp"

namespace slipway::stack {

// A temporary directory for a stack and its files.
class StackDirectory {
 public:
  fs::path write(const std::string& name, const std::string& text) const {
    fs::path path = directory_.path() / name;
    fs::create_directories(path.parent_path());
    write_file(path, text);
    return path;
  }

  // Reads a stack whose first line names a bootstrapped base, so `text` starts on line 2.
  Stack read(const std::string& text, const std::map<std::string, Files>& locked_recipes = {}) const {
    const fs::path file = write("stack.toml", "base = { bootstrap = 'bookworm' }\n" + text);
    return read_stack(file, read_combinations(file).front().document, locked_recipes);
  }

 private:
  TempDir directory_;
};

inline Stack parse_stack(const std::string& text) { return StackDirectory().read(text); }

inline Strings component_names(const std::vector<const Component*>& components) {
  Strings names;
  for (const Component* component : components) names.push_back(component->name);
  return names;
}

}  // namespace slipway::stack
