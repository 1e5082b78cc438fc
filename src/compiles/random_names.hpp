#pragma once

// The parts of a compile's paths and arguments that differ from run to run, such as "pip-build-env-k3v9x_2a".
//
// Two compiles that differ only in such names count as the same compile. In keys and records, each name is
// replaced by a placeholder that holds the name's number. When a result is replayed, the names of the earlier
// run are replaced in the outputs too. See renaming.hpp.

#include <string>
#include <string_view>
#include <vector>

#include "compiles/command.hpp"

namespace slipway::compiles {

struct RandomName {
  // The numbers are stored in records.
  enum class Kind {
    Directory = 0,  // made by pip, uv, mktemp and the like; may end up in __FILE__ and in debug information
    TemporaryFile = 1,  // passes from one phase of a compiler to the next
    UnitId = 2,         // clang's id for a HIP or CUDA file, which depends on the whole list of GPU targets
  };

  Kind kind;
  std::string text;

  bool operator==(const RandomName&) const = default;
};

class RandomNames {
 public:
  // Finds the names in a command, and numbers them in the order of their appearance.
  explicit RandomNames(const Command& command);

  const std::vector<RandomName>& list() const { return names_; }

  // Replaces each name with its placeholder.
  std::string hide(std::string_view text) const;
  // Replaces each placeholder with its name.
  std::string reveal(std::string_view text) const;

  // Whether `text` has anything that looks like a random name, of this command or of another.
  static bool may_be_in(std::string_view text);

 private:
  void add(RandomName::Kind kind, std::string text);
  void add_directories(std::string_view text);
  void add_names_of_phase(const Command& command);

  std::vector<RandomName> names_;
};

struct Replacement {
  std::string from;
  std::string to;
};

// Makes all replacements in one pass. Where several match at one position, the longest wins.
std::string replace_each(std::string_view text, const std::vector<Replacement>& replacements);

}  // namespace slipway::compiles
