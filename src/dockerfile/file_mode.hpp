#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::dockerfile {

// The value of --chmod: octal, as "0755", or symbolic, as "u=rwX,go-w".
class FileMode {
 public:
  // Anything else is an input error.
  static FileMode parse(std::string_view text);

  // The new permissions of a file that has `mode`. Both are the low twelve bits.
  uint16_t apply(uint16_t mode, bool is_directory) const;

 private:
  struct Change {
    char operation = '=';
    unsigned who = 0;     // the bits that it may touch
    unsigned bits = 0;    // the bits that it names
    std::string letters;  // as written: the bits of "X", "u", "g" and "o" depend on the file
  };
  FileMode() = default;
  std::vector<Change> changes_;
};

}  // namespace slipway::dockerfile
