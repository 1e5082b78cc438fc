#pragma once

#include <optional>

#include "stack/read/values.hpp"

namespace slipway::stack {

struct Recipe {
  std::string name;
  TomlValue table;
  Files built_in;  // empty for one of the stack's own, which lies in recipes/NAME
  std::string smoke;
};

// The recipes that a stack can use: its own first, then those that its lock holds, then this program's.
class Catalogue {
 public:
  Catalogue(const fs::path& stack_directory, std::map<std::string, Files> pinned)
      : own_(stack_directory / "recipes"), pinned_(std::move(pinned)) {}

  // By its name or an alias.
  std::optional<Recipe> find(const std::string& name) const;
  Words names() const;

 private:
  std::optional<Recipe> open(const std::string& name) const;

  fs::path own_;
  std::map<std::string, Files> pinned_;
};

}  // namespace slipway::stack
