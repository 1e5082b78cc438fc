#pragma once

// The simple commands of a POSIX shell script, in the order of its text. It is a reading for rules, not for
// running: it never fails, and knows nothing of branches or functions.

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::check {

struct Word {
  std::string text;  // less quotes; a variable whose value is known is expanded, and any other stays "$NAME"
  std::string written;
};

struct Redirect {
  std::string sign;  // ">", ">>" or "<"
  std::string target;
  std::string written;  // with the word before it, and what follows up to a blank
};

struct Command {
  std::vector<std::string> keywords;  // before it, such as "if" and "do"
  std::vector<Word> assignments;      // before it, or those of `export` and `env`
  std::vector<Word> words;            // less wrappers such as sudo and "python -m"
  std::vector<Redirect> redirects;
  std::string next;   // the operator after it: "&&", "||", "|" or ";"
  std::string outer;  // if it stands in $(...) or <(...), the program that gets its output; else empty

  // Without its directory; pip3.12 is pip, and python3 is python.
  std::string program() const;
  bool has(std::string_view word) const;
  // The word after `option`, or what follows "option="; empty if there is none.
  std::string value_of(std::string_view option) const;
  // The words after the program that are neither options nor the values of those in `with_values`.
  std::vector<Word> operands(const std::vector<std::string_view>& with_values = {}) const;
  // Of pip, uv, conda, apt, dnf and their kin.
  bool is_package_manager() const;
  bool installs_python_packages() const;
  // Where a finding about it points.
  std::string start() const;
};

std::vector<Command> read_script(std::string_view script, std::map<std::string, std::string> variables);

bool is_shell(std::string_view program);

}  // namespace slipway::check
