// Finds the random directory names and temporary file names in a compile's command, and hides them.

#include "compiles/random_names.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "compiles/variables.hpp"

namespace slipway::compiles {
namespace {

// In each pattern, the first group is the name. A name needs a few fixed characters, so that replacing the
// name in a file replaces nothing else.
const RE2& directory_pattern() {
  static const RE2 pattern(
      "/("
      "pip-[a-z-]+-[a-z0-9_]{8}"                     // pip
      "|[\\w.-]+_[0-9a-f]{32}"                       // pip's directory for one source distribution
      "|build-(?:env|via-sdist)-[a-z0-9_]{8}"        // python -m build
      "|(?:tmp|\\.tmp-|\\.mesonpy-)[a-z0-9_]{8}"     // Python's tempfile
      "|\\.tmp[A-Za-z0-9]{6}"                        // uv
      "|tmp\\.[A-Za-z0-9]{6,10}"                     // mktemp
      "|cargo-install[A-Za-z0-9]{6}"                 // cargo install
      "|TryCompile-[A-Za-z0-9]{6}|cmTC_[0-9a-f]{5}"  // CMake's checks
      "|[a-z]+-sandbox/[0-9]+"                       // Bazel
      ")\\b",
      RE2::Latin1);
  return pattern;
}

// Where uv unpacks a source distribution.
const RE2& uv_source_pattern() {
  static const RE2 pattern(R"(/sdists-v\d+/(?:[^/\s]+/){2,4}([\w-]{16,21})/src\b)", RE2::Latin1);
  return pattern;
}

// The temporary files of nvcc and of GCC. The last extension is not part of the name.
const RE2& temporary_file_pattern() {
  static const RE2 pattern(R"((?:^|/)(tmpxft_[0-9a-f]{8}_[0-9a-f]{8}-[^/]+|cc[A-Za-z0-9]{6})\.\w+$)",
                           RE2::Latin1);
  return pattern;
}

// The temporary output of "clang -cc1", such as /tmp/kernel-gfx90a-3fa91c.o.
const RE2& clang_output_pattern() {
  static const RE2 pattern(R"(/([^/]+-[0-9a-f]{6})(?:/[^/]+)?\.\w+$)", RE2::Latin1);
  return pattern;
}

// Clang puts this hash of the unit's id into symbols: the first half of the id's MD5, in little-endian order.
std::string symbol_suffix_for(std::string_view unit_id) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> md5{};
  ::EVP_Digest(unit_id.data(), unit_id.size(), md5.data(), nullptr, ::EVP_md5(), nullptr);
  uint64_t first_half = 0;
  std::memcpy(&first_half, md5.data(), sizeof first_half);
  return fmt::format("{:x}", first_half);
}

// No path, argument or text file has a null byte.
std::string placeholder(size_t number) { return '\0' + std::to_string(number) + '\0'; }

}  // namespace

RandomNames::RandomNames(const Command& command) {
  add_directories(command.program);
  add_directories(command.directory);
  for (const std::string& word : command.words) add_directories(word);
  for (const std::string& variable : variables_of_tool(command)) add_directories(variable);
  add_names_of_phase(command);

  // These variables are not in the key, so their names come last and change no other name's number.
  for (const char* variable : {"PATH", "TMPDIR"})
    add_directories(get_variable(command.env, variable).value_or(""));
}

void RandomNames::add(RandomName::Kind kind, std::string text) {
  RandomName name{.kind = kind, .text = std::move(text)};
  if (std::ranges::find(names_, name) == names_.end()) names_.push_back(std::move(name));
}

void RandomNames::add_directories(std::string_view text) {
  for (const RE2* pattern : {&directory_pattern(), &uv_source_pattern()}) {
    re2::StringPiece unread(text.data(), text.size());
    std::string name;
    while (RE2::FindAndConsume(&unread, *pattern, &name)) add(RandomName::Kind::Directory, name);
  }
}

// A phase gets these names from its compiler's driver.
void RandomNames::add_names_of_phase(const Command& command) {
  std::string name;
  if (command.tool == Tool::Clang && command.has_word("-cc1")) {
    for (const std::string& output : command.values_of("-o")) {
      if (RE2::PartialMatch(output, clang_output_pattern(), &name))
        add(RandomName::Kind::TemporaryFile, name);
    }
    // An id that the user has chosen may be any short word.
    static const RE2 generated_id("[0-9a-f]{12,16}");
    for (const std::string& id : command.values_of("-cuid=")) {
      if (!RE2::FullMatch(id, generated_id)) continue;
      add(RandomName::Kind::UnitId, id);
      add(RandomName::Kind::UnitId, symbol_suffix_for(id));
    }
    return;
  }

  const bool is_phase = command.tool == Tool::Cc1 || command.tool == Tool::Cudafe ||
                        command.tool == Tool::Cicc || command.tool == Tool::Ptxas;
  if (!is_phase) return;
  for (const std::string& word : command.words) {
    if (RE2::PartialMatch(word, temporary_file_pattern(), &name)) add(RandomName::Kind::TemporaryFile, name);
  }
}

std::string RandomNames::hide(std::string_view text) const {
  const auto is_in_text = [&](const RandomName& name) {
    return text.find(name.text) != std::string_view::npos;
  };
  if (std::ranges::none_of(names_, is_in_text)) return std::string(text);

  std::vector<Replacement> replacements;
  for (size_t i = 0; i < names_.size(); ++i)
    replacements.push_back({.from = names_[i].text, .to = placeholder(i)});
  return replace_each(text, replacements);
}

std::string RandomNames::reveal(std::string_view text) const {
  std::string revealed;
  bool is_placeholder = false;
  for (const std::string& piece : split(text, '\0')) {
    const size_t number = parse_number<size_t>(piece).value_or(names_.size());
    if (!is_placeholder) {
      revealed += piece;
    } else if (number < names_.size()) {
      revealed += names_[number].text;
    } else {
      revealed += "(unknown)";
    }
    is_placeholder = !is_placeholder;
  }
  return revealed;
}

bool RandomNames::may_be_in(std::string_view text) {
  const re2::StringPiece piece(text.data(), text.size());
  return text.find("tmpxft_") != std::string_view::npos || RE2::PartialMatch(piece, directory_pattern()) ||
         RE2::PartialMatch(piece, uv_source_pattern());
}

std::string replace_each(std::string_view text, const std::vector<Replacement>& replacements) {
  constexpr size_t kNowhere = std::string_view::npos;
  std::vector<size_t> next_match;
  for (const Replacement& replacement : replacements) next_match.push_back(text.find(replacement.from));

  std::string result;
  size_t position = 0;
  while (true) {
    const Replacement* chosen = nullptr;
    size_t start = kNowhere;
    for (size_t i = 0; i < replacements.size(); ++i) {
      if (next_match[i] < position) next_match[i] = text.find(replacements[i].from, position);
      const bool is_longer = chosen != nullptr && replacements[i].from.size() > chosen->from.size();
      if (next_match[i] < start || (next_match[i] == start && is_longer)) {
        start = next_match[i];
        chosen = &replacements[i];
      }
    }
    if (chosen == nullptr) break;

    result += text.substr(position, start - position);
    result += chosen->to;
    position = start + chosen->from.size();
  }
  result += text.substr(position);
  return result;
}

}  // namespace slipway::compiles
