// Parses the octal or symbolic mode in the --chmod flag of COPY and ADD, and applies it to permission bits.
//
// A symbolic mode is a comma-separated list of clauses. A clause names classes of users, and then operations:
//
//   classes       u (owner), g (group), o (others) or a (all); no class means all
//   operator      + adds bits, - removes bits, and = replaces all bits of the classes
//   permissions   r, w and x; s (setuid and setgid); t (sticky)
//                 X, which is x only for a directory or a file that some class can already execute
//                 u, g and o, which copy the current permissions of that class
//
// The details follow BSD's chmod with no umask: X tests the mode before any change, and "o+t" does nothing.

#include "dockerfile/file_mode.hpp"

#include <sys/stat.h>

#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "dockerfile/lines.hpp"

namespace slipway::dockerfile {
namespace {

constexpr unsigned kAllModeBits = 07777;
constexpr unsigned kReadBits = 0444;
constexpr unsigned kWriteBits = 0222;
constexpr unsigned kExecuteBits = 0111;

// The bits that the permission letters stand for, in all three classes. The letters X, u, g and o add none.
unsigned permission_bits(std::string_view letters) {
  unsigned bits = 0;
  for (const char letter : letters) {
    if (letter == 'r') bits |= kReadBits;
    if (letter == 'w') bits |= kWriteBits;
    if (letter == 'x') bits |= kExecuteBits;
    if (letter == 's') bits |= S_ISUID | S_ISGID;
    if (letter == 't') bits |= S_ISVTX;
  }
  return bits;
}

// The bits that belong to the named classes of users. The sticky bit belongs to no class.
unsigned class_mask(std::string_view classes) {
  if (classes.empty()) classes = "a";
  unsigned mask = 0;
  for (const char letter : classes) {
    if (letter == 'u' || letter == 'a') mask |= S_ISUID | S_IRWXU;
    if (letter == 'g' || letter == 'a') mask |= S_ISGID | S_IRWXG;
    if (letter == 'o' || letter == 'a') mask |= S_IRWXO;
  }
  return mask;
}

// Repeats the lowest three bits of `rwx` for owner, group and others. For example, 05 becomes 0555.
unsigned for_all_classes(unsigned rwx) { return (rwx & 07) * 0111; }

}  // namespace

FileMode FileMode::parse(std::string_view text) {
  FileMode mode;
  const std::optional<unsigned> octal = parse_number<unsigned>(text, 8);
  if (octal && *octal <= kAllModeBits) {
    mode.changes_.push_back({.operation = '=', .mask = kAllModeBits, .bits = *octal});
    return mode;
  }

  std::string_view unread = text;
  do {
    const std::string_view clause = take_until(unread, ",");
    if (!mode.add_clause(clause)) {
      throw Error(Fault::Input, quote(text) + " is not a file mode")
          .remedy("give an octal number up to 7777, such as 0755, or a symbolic mode, such as u=rwX,go=rX");
    }
  } while (consume_prefix(unread, ","));
  return mode;
}

bool FileMode::add_clause(std::string_view clause) {
  const unsigned classes = class_mask(take_while(clause, "ugoa"));
  if (clause.empty()) return false;

  while (!clause.empty()) {
    const char operation = clause.front();
    if (operation != '+' && operation != '-' && operation != '=') return false;
    clause.remove_prefix(1);

    const std::string_view letters = take_while(clause, "rwxXstugo");
    const unsigned bits = permission_bits(letters);
    unsigned mask = classes;
    const bool is_only_for_others = classes == S_IRWXO;
    if (!is_only_for_others) mask |= bits & S_ISVTX;
    changes_.push_back({.operation = operation, .mask = mask, .bits = bits, .letters = std::string(letters)});
  }
  return true;
}

uint16_t FileMode::apply(uint16_t mode, bool is_directory) const {
  constexpr unsigned kOwnerShift = 6;
  constexpr unsigned kGroupShift = 3;
  const bool was_executable = is_directory || (mode & kExecuteBits) != 0;

  unsigned result = mode & kAllModeBits;
  for (const Change& change : changes_) {
    unsigned bits = change.bits;
    for (const char letter : change.letters) {
      if (letter == 'X' && was_executable) bits |= kExecuteBits;
      if (letter == 'u') bits |= for_all_classes(result >> kOwnerShift);
      if (letter == 'g') bits |= for_all_classes(result >> kGroupShift);
      if (letter == 'o') bits |= for_all_classes(result);
    }
    bits &= change.mask;

    if (change.operation == '+') result |= bits;
    if (change.operation == '-') result &= ~bits;
    if (change.operation == '=') result = (result & ~change.mask) | bits;
  }
  return static_cast<uint16_t>(result);
}

}  // namespace slipway::dockerfile
