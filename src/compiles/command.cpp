// Classifies a call of a compiler by its arguments.

#include "compiles/command.hpp"

#include <algorithm>
#include <initializer_list>

#include "base/environment.hpp"
#include "base/text.hpp"

namespace slipway::compiles {
namespace {

using Words = std::initializer_list<std::string_view>;

bool has_any_word(const Command& command, Words words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return command.has_word(word); });
}

bool ends_with_any(std::string_view text, Words endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) { return text.ends_with(ending); });
}

bool has_word_ending(const Command& command, Words endings) {
  return std::ranges::any_of(command.words,
                             [&](const std::string& word) { return ends_with_any(word, endings); });
}

bool writes_precompiled_header(const Command& command) {
  const auto is_precompiled = [](const std::string& path) { return ends_with_any(path, {".gch", ".pch"}); };
  return has_any_word(command, {"c-header", "c++-header", "-xc-header", "-xc++-header", "-emit-pch"}) ||
         std::ranges::any_of(command.values_of("-o"), is_precompiled);
}

bool only_prints(const Command& command) {
  return has_any_word(command, {"-E", "-M", "-MM", "-###", "--version", "--help", "-dryrun", "--dryrun"}) ||
         command.has_word_starting("-print-") || command.has_word_starting("--print");
}

// nvcc calls the host compiler on a temporary file that it has generated.
bool is_host_phase_of_nvcc(const Command& command) { return has_word_ending(command, {".cudafe1.cpp"}); }

// "clang -cc1" is the compiler proper, which clang's driver starts once for the host and once for each GPU.
Role role_of_clang_front_end(const Command& command) {
  if (command.has_word("-fcuda-is-device")) return Role::Target;
  const bool is_host_part = command.has_word("-fcuda-include-gpubinary");
  if (is_host_part || !command.has_word("-emit-obj")) return Role::None;
  return Role::Whole;
}

Role whole_if(bool is_compile) { return is_compile ? Role::Whole : Role::None; }

}  // namespace

bool Command::has_word(std::string_view word) const { return std::ranges::find(words, word) != words.end(); }

bool Command::has_word_starting(std::string_view prefix) const {
  return std::ranges::any_of(words, [&](const std::string& word) { return word.starts_with(prefix); });
}

std::vector<std::string> Command::values_of(std::string_view option) const {
  std::vector<std::string> values;
  for (size_t i = 0; i < words.size(); ++i) {
    std::string_view word = words[i];
    if (!consume_prefix(word, option)) continue;
    if (word.empty() && i + 1 < words.size()) word = words[++i];
    values.emplace_back(word);
  }
  return values;
}

std::string Command::absolute(std::string_view path) const {
  if (path.starts_with('/')) return std::string(path);
  while (path.starts_with("./")) path.remove_prefix(2);
  if (directory == "/") return directory + std::string(path);
  return directory + "/" + std::string(path);
}

Role role_of(const Command& command) {
  if (only_prints(command)) return Role::None;
  switch (command.tool) {
    case Tool::Gcc:
    case Tool::Clang:
      if (is_host_phase_of_nvcc(command)) return Role::None;
      if (command.has_word("-cc1")) return role_of_clang_front_end(command);
      return whole_if(has_any_word(command, {"-c", "-S"}) || writes_precompiled_header(command));
    case Tool::Cc1: return whole_if(!is_host_phase_of_nvcc(command));
    case Tool::Nvcc:
      return whole_if(has_any_word(command, {"-c", "--compile", "-dc", "--device-c", "-cubin", "--cubin",
                                             "-ptx", "--ptx", "-fatbin", "--fatbin"}));
    case Tool::Rustc: return whole_if(has_word_ending(command, {".rs"}));
    case Tool::Cicc: return Role::Target;
    case Tool::Cudafe: return Role::Phase;
    case Tool::Ptxas: return has_word_ending(command, {".ptx"}) ? Role::Phase : Role::None;
    default: return Role::None;
  }
}

std::vector<std::string> source_files(const Command& command) {
  const Words extensions{".c",  ".cc", ".cpp", ".cxx", ".c++", ".C",   ".cu",  ".hip", ".i",
                         ".ii", ".s",  ".S",   ".rs",  ".ptx", ".hpp", ".hxx", ".h"};
  const Words options_without_source{"-o",
                                     "-dumpbase",
                                     "-main-file-name",
                                     "--orig_src_file_name",
                                     "--orig_src_path_name",
                                     "--include_file_name",
                                     "--gen_c_file_name",
                                     "--stub_file_name",
                                     "-include"};
  std::vector<std::string> paths;
  for (size_t i = 1; i < command.words.size(); ++i) {
    const std::string& word = command.words[i];
    if (word.starts_with('-') || !ends_with_any(word, extensions)) continue;
    if (std::ranges::count(options_without_source, command.words[i - 1]) > 0) continue;
    paths.push_back(command.absolute(word));
  }
  return paths;
}

bool uses_standard_streams(const Command& command) {
  return command.has_word("-") || command.has_word("-o-");
}

std::string objection_to(const Command& command) {
  if (uses_standard_streams(command)) return "reads standard input or writes to standard output";

  if (command.tool == Tool::Rustc) {
    const auto is_incremental = [](const std::string& value) { return value.starts_with("incremental"); };
    if (std::ranges::any_of(command.values_of("-C"), is_incremental)) return "is incremental";
  }
  if (command.tool == Tool::Clang) {
    // Clang stores the modification times of the headers in these outputs, and checks the times later.
    if (writes_precompiled_header(command)) return "writes a precompiled header of clang";
    const bool uses_modules = command.has_word("-fmodules") || command.has_word_starting("-fmodule-output") ||
                              has_word_ending(command, {".cppm"});
    if (uses_modules) return "uses clang's modules";
  }
  return "";
}

bool is_reproducible(const Command& command) {
  // These calls choose the random part of nvcc's names for a file's anonymous namespace.
  if (command.has_word("--gen_module_id_file")) return false;
  if (writes_precompiled_header(command) || command.has_word_starting("-ftime-")) return false;
  if (command.has_word_starting("-fmodule")) return false;

  // GCC stamps these outputs with the time or a random number.
  const bool has_stamp =
      has_any_word(command, {"--coverage", "-coverage", "-ftest-coverage", "-fprofile-arcs"}) ||
      command.has_word_starting("-fprofile-generate") || command.has_word_starting("-flto");
  return !has_stamp || command.tool == Tool::Clang || command.has_word_starting("-frandom-seed");
}

std::vector<std::string> irrelevant_listings(const Command& command) {
  std::vector<std::string> directories;
  // nvcc lists this directory in order to remove its temporary files.
  if (command.tool == Tool::Nvcc) directories.push_back(get_variable(command.env, "TMPDIR").value_or("/tmp"));

  // rustc looks there for indirect dependencies, whose hashes the direct dependencies hold.
  if (command.tool == Tool::Rustc) {
    for (const std::string& value : command.values_of("-L")) {
      std::string_view directory = value;
      if (consume_prefix(directory, "dependency=")) directories.emplace_back(directory);
    }
  }
  for (std::string& directory : directories) directory = command.absolute(directory);
  return directories;
}

}  // namespace slipway::compiles
