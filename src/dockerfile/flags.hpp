#pragma once

// Typed access to the flags of a Dockerfile instruction, such as --from=build or --link.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dockerfile/statement.hpp"

namespace slipway::dockerfile {

// Every function takes the name of a flag without its dashes.
// A flag that is invalid, or repeated where only one is allowed, is an input error that points at the flag.
class Flags {
 public:
  // Throws if the statement has a flag that is not in `known_names`. The statement must outlive this object.
  Flags(const Statement& statement, const std::vector<std::string>& known_names);

  // The values of a flag that may be repeated.
  std::vector<std::string> repeated(const std::string& name) const;
  // The value of a flag. Empty if the flag is absent.
  std::string text(const std::string& name) const;
  // Like text(), but the value must be one of `choices`.
  std::string choice(const std::string& name, const std::vector<std::string>& choices) const;
  // A flag without a value is true. Returns nullopt if the flag is absent.
  std::optional<bool> boolean(const std::string& name) const;
  // A duration such as "1m30s", in nanoseconds. Returns 0 if the flag is absent.
  int64_t duration(const std::string& name) const;
  // The fields of each --mount flag. The fields are only split here, and are validated in src/plan.
  std::vector<MountFields> mounts() const;

  // The error "--NAME cannot be VALUE". The caller adds the remedy.
  Error invalid_value(const std::string& name, const std::string& value) const;

 private:
  // One item for each occurrence of the flag. An item is nullopt if the occurrence has no "=".
  std::vector<std::optional<std::string>> occurrences(const std::string& name) const;
  void require_at_most_one(const std::string& name) const;

  const Statement& statement_;
};

}  // namespace slipway::dockerfile
