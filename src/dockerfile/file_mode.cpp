#include "dockerfile/file_mode.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::dockerfile {
namespace {

constexpr unsigned kAllBits = 07777;
constexpr unsigned kSticky = 01000;
constexpr unsigned kOthers = 07;
constexpr unsigned kExecute = 0111;

Error invalid(std::string_view text) {
  return Error(Fault::Input, quote(text) + " is not a file mode")
      .remedy("give an octal number up to 7777, such as 0755, or a symbolic mode, such as u=rwX,go=rX");
}

// Removes the longest start of `text` that is made of `letters`.
std::string_view take_run(std::string_view& text, std::string_view letters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(letters));
  text.remove_prefix(run.size());
  return run;
}

unsigned bits_of(std::string_view letters) {
  unsigned bits = 0;
  for (const char letter : letters) {
    if (letter == 'r') bits |= 0444;
    if (letter == 'w') bits |= 0222;
    if (letter == 'x') bits |= kExecute;
    if (letter == 's') bits |= 06000;
    if (letter == 't') bits |= kSticky;
  }
  return bits;
}

unsigned bits_owned_by(std::string_view classes) {
  unsigned bits = 0;
  for (const char letter : classes.empty() ? "a" : classes) {
    if (letter == 'u' || letter == 'a') bits |= 04700;
    if (letter == 'g' || letter == 'a') bits |= 02070;
    if (letter == 'o' || letter == 'a') bits |= kOthers;
  }
  return bits;
}

}  // namespace

// The rules are those of BSD's chmod, with no umask: "X" looks at the mode before any change, and "o+t" does
// nothing.
FileMode FileMode::parse(std::string_view text) {
  FileMode mode;
  if (const auto number = parse_number<unsigned>(text, 8); number && *number <= kAllBits) {
    mode.changes_.push_back({'=', kAllBits, *number, ""});
    return mode;
  }
  std::string_view rest = text;
  do {
    const unsigned who = bits_owned_by(take_run(rest, "ugoa"));
    do {
      if (rest.find_first_of("+-=") != 0) throw invalid(text);
      const char operation = rest.front();
      rest.remove_prefix(1);
      const std::string_view letters = take_run(rest, "rwxXstugo");
      const unsigned bits = bits_of(letters);
      mode.changes_.push_back(
          {operation, who == kOthers ? who : who | (bits & kSticky), bits, std::string(letters)});
    } while (!rest.empty() && !rest.starts_with(','));
  } while (consume_prefix(rest, ","));
  return mode;
}

uint16_t FileMode::apply(uint16_t mode, bool is_directory) const {
  unsigned result = mode & kAllBits;
  for (const Change& change : changes_) {
    unsigned bits = change.bits;
    for (const char letter : change.letters) {
      if (letter == 'X' && (is_directory || (mode & kExecute) != 0)) bits |= kExecute;
      if (letter == 'u') bits |= (result >> 6 & 7) * 0111;
      if (letter == 'g') bits |= (result >> 3 & 7) * 0111;
      if (letter == 'o') bits |= (result & 7) * 0111;
    }
    bits &= change.who;
    if (change.operation == '=') result &= ~change.who;
    result = change.operation == '-' ? result & ~bits : result | bits;
  }
  return static_cast<uint16_t>(result);
}

}  // namespace slipway::dockerfile
