// Parses a file of environment variables, one on each line.

#include "cli/env_file.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace slipway::cli {

std::vector<std::string> read_env_file(const std::string& path) {
  if (!fs::exists(path) || fs::is_directory(path)) {
    throw Error(Fault::Input, "--env-file: there is no file " + quote(path)).remedy("check the path");
  }

  std::vector<std::string> entries;
  int line_number = 0;
  for (const std::string& line : split(decode_text(read_file(path), path), '\n')) {
    ++line_number;
    if (trim(line).empty() || trim(line).starts_with('#')) continue;

    const std::string entry = line.substr(line.find_first_not_of(" \t"));
    const auto [name, value] = cut(entry, '=');
    const std::string_view word = value ? name : trim(name);
    const auto is_visible_ascii = [](char c) { return c > ' ' && c <= '~'; };
    if (word.empty() || !std::ranges::all_of(word, is_visible_ascii)) {
      // The line is not shown, because its value may be a secret.
      throw Error(Fault::Input, "this line does not start with a variable's name, which is one word in ASCII")
          .at({.file = path, .line = line_number})
          .remedy("write NAME=value, without export and without a space before the =");
    }
    entries.emplace_back(value ? entry : word);
  }
  return entries;
}

}  // namespace slipway::cli
