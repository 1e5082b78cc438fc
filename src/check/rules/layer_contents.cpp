// Guesses from the words of a shell command which paths the command creates, and whether it can add large
// files. The Dockerfile linter uses these guesses to tell which image layer holds a file.

#include "check/rules/layer_contents.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "check/matching.hpp"

namespace slipway::check {
namespace {

// The file or directory that curl, wget or `git clone` creates.
std::string download_destination(const ShellCommand& command, const std::vector<ShellWord>& operands) {
  std::string explicit_name = command.option_value(command.program() == "curl" ? "-o" : "-O");
  if (!explicit_name.empty()) return explicit_name;
  if (operands.empty()) return "";

  // The last operand is either the destination, or a URL whose last component becomes the name.
  const std::string& last_operand = operands.back().text;
  if (!contains_text(last_operand, "://")) return last_operand;
  const std::string last_component = last_operand.substr(last_operand.rfind('/') + 1);
  return replace_all(last_component, ".git", "");
}

}  // namespace

void LayerContents::add_path(const RootPath& path) {
  // overlaps() takes time in proportion to the number of paths. Paths beyond this count are forgotten.
  constexpr size_t kMaxPaths = 300;
  if (paths.size() >= kMaxPaths || path.is_root() || path.str() == "/tmp") return;
  paths.insert(path);
}

void LayerContents::add_large_path(const RootPath& path) {
  add_path(path);
  if (paths.contains(path)) large_paths.insert(path);
}

bool LayerContents::overlaps(const RootPath& path) const {
  return any_contains(paths, path) || any_lies_within(paths, path);
}

bool any_lies_within(const std::set<RootPath>& paths, const RootPath& directory) {
  return std::ranges::any_of(paths, [&](const RootPath& path) { return directory.contains(path); });
}

bool any_contains(const std::set<RootPath>& directories, const RootPath& path) {
  for (RootPath ancestor = path; !ancestor.is_root(); ancestor = ancestor.parent()) {
    if (directories.contains(ancestor)) return true;
  }
  return false;
}

std::optional<RootPath> resolve_argument(const std::string& argument, const RootPath& working_directory) {
  if (argument.starts_with('$') || argument.starts_with('~')) return std::nullopt;
  const std::string literal_prefix = argument.substr(0, argument.find_first_of("*?[$"));
  return working_directory.resolve(literal_prefix);
}

std::vector<std::string> output_paths(const ShellCommand& command) {
  const std::string program = command.program();
  const std::vector<ShellWord> operands = command.operands();

  std::vector<std::string> paths;
  if (program == "mkdir") {
    for (const ShellWord& operand : operands) paths.push_back(operand.text);
  } else if (program == "useradd" || program == "adduser") {
    paths.emplace_back("/home");
    paths.push_back(command.option_value("-d") + command.option_value("--home"));
  } else if (is_one_of(program, {"cp", "mv", "venv"}) && !operands.empty()) {
    paths.push_back(operands.back().text);
  }

  for (const Redirection& redirection : command.redirections) {
    if (redirection.symbol != "<") paths.push_back(redirection.target);
  }
  if (is_download(command)) paths.push_back(download_destination(command, operands));
  return paths;
}

bool is_download(const ShellCommand& command) {
  const std::string program = command.program();
  return program == "curl" || program == "wget" || (program == "git" && command.has_word("clone"));
}

bool seems_small(const std::string& path) {
  static const Regex kTextFile(
      R"(\.(sh|bash|py|txt|in|md|json|ya?ml|toml|lock|cfg|conf|ini|env|patch|diff|cmake|log|sha\d+)"
      R"(|list|repo|pin|key|gpg|asc|pub|pem|crt|\w*rc)$|EXTERNALLY-MANAGED$)");
  // Matches "/tmp/scripts", "ci_scripts/*" and "/root/.ssh".
  static const Regex kTextDirectory(
      R"((^|[/_-])(scripts?|patches|requirements|configs?|licenses|\.ssh)(/\*?)?$|^/etc/)");
  // Matches "VERSION", "Makefile", ".gitignore", "hello.c", and a package that only adds a repository.
  static const Regex kOtherSmallFile(
      R"((^|/)([A-Z]+|\w+file|\.\w+ignore)$|\.(c|cc|cpp|cu|h)$|keyring[^/]*\.deb$)");
  // conda's installers are shell scripts with an archive inside.
  static const Regex kCondaInstaller(R"((?i)(conda|forge)[^/]*\.sh$)");
  if (kCondaInstaller.matches(path) && !contains_text(path, "install")) return false;
  return kOtherSmallFile.matches(path) || kTextFile.matches(path) || kTextDirectory.matches(path);
}

bool is_archive(const std::string& path) {
  static const Regex kArchive(R"(\.(tar|tgz|gz|bz2|xz|zst|zip|run)$)");
  return kArchive.matches(path);
}

bool is_cache_or_build_tree(const std::string& path) {
  // Matches "/var/cache/dnf", "~/.cache/pip" and "a/build/*".
  static const Regex kLargeDirectory(
      R"(^/var/(lib/apt/lists|cache)|(^|/)(\.cache(/\w+)?|\.git|build|src|pkgs)(/\*?)?$)");
  return kLargeDirectory.matches(path);
}

bool is_housekeeping(const ShellCommand& command) {
  if (command.words.empty()) return true;
  if (command.is_package_manager()) {
    return !command.has_any_word(
        {"install", "update", "add", "upgrade", "sync", "create", "run", "build", "ci"});
  }
  return is_one_of(command.program(),
                   {"rm", "find", "chmod", "chown", "chgrp", "fix-permissions", "cd", "set", "echo", "true",
                    "ls", "ldconfig", "useradd", "usermod", "groupadd", "groupmod", "adduser", "addgroup"});
}

}  // namespace slipway::check
