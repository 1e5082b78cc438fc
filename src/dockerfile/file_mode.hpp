#pragma once

// Parses the value of the --chmod flag of COPY and ADD, and computes the permissions that a copied file gets.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::dockerfile {

// An octal mode such as "0755", or a symbolic mode such as "u=rwX,go-w".
class FileMode {
 public:
  // Throws an input error if `text` is neither an octal nor a symbolic mode.
  static FileMode parse(std::string_view text);

  // The new permissions of a file whose current permissions are `mode`.
  // Both values are the low twelve bits of st_mode, without the file type.
  uint16_t apply(uint16_t mode, bool is_directory) const;

 private:
  // One operation of a symbolic mode, such as the "-w" of "go-w". An octal mode is a single "=" operation.
  struct Change {
    char operation = '=';  // "+", "-" or "="
    unsigned mask = 0;     // the bits that the operation may alter
    unsigned bits = 0;     // the bits that the letters r, w, x, s and t stand for
    std::string letters;   // kept because the bits of X, u, g and o depend on the file
  };

  FileMode() = default;
  // Parses one clause, such as "u-w+x". Returns false if the clause is malformed.
  bool add_clause(std::string_view clause);

  std::vector<Change> changes_;
};

}  // namespace slipway::dockerfile
