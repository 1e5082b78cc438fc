// Asks the host's git which files of a local source are ignored.

#include "stack/lock/ignored_files.hpp"

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace slipway::stack {
namespace {

CommandResult git_in(const fs::path& directory, const Strings& arguments) {
  // A repository's own settings must not make git start a program.
  Command command{.args = {"git", "-c", "safe.directory=*", "-c", "core.fsmonitor=false"},
                  .env = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"},
                  .directory = directory};
  command.args.insert(command.args.end(), arguments.begin(), arguments.end());
  return run_command(command);
}

Strings list_paths(const fs::path& directory, Strings arguments, const Strings& more_arguments) {
  append(arguments, more_arguments);
  const CommandResult result = git_in(directory, arguments);
  if (result.status != 0) {
    throw Error(Fault::Host, "git cannot list the ignored files of " + quote(directory.string()) + ": " +
                                 printable(trim(result.errors)))
        .remedy("mend the repository");
  }
  Strings paths = split(result.output, '\0');
  for (std::string& path : paths) {
    if (path.ends_with('/')) path.pop_back();
  }
  std::erase_if(paths, [](const std::string& path) { return path.empty() || path == "."; });
  return paths;
}

}  // namespace

Strings ignored_paths_in(const fs::path& directory) {
  Strings list{"ls-files", "-z", "--exclude-standard", "--others"};
  const TempDir empty_repository;
  // The status is 1 for a directory that a repository does not ignore. A directory that the repository
  // ignores as a whole is a project of its own.
  if (git_in(directory, {"check-ignore", "--quiet", "."}).status != 1) {
    git_in(empty_repository.path(), {"init", "--quiet", "--bare"});
    list.insert(list.begin(), {"--git-dir=" + empty_repository.path().string(), "--work-tree=."});
  }

  Strings paths = list_paths(directory, list, {"--ignored", "--directory"});
  // git does not look into a submodule, or into any other repository below the directory.
  for (const std::string& inner : list_paths(directory, list, {"--cached"})) {
    if (!fs::is_directory(fs::symlink_status(directory / inner)) || !fs::exists(directory / inner / ".git"))
      continue;
    for (const std::string& path : ignored_paths_in(directory / inner)) paths.push_back(inner + "/" + path);
  }
  return paths;
}

void note_ignored_files(Stack& stack) {
  for (Component& component : stack.components) {
    const fs::path directory = stack.directory() / component.source.where;
    if (!component.editable || component.source.kind != Source::Kind::Path || !fs::is_directory(directory))
      continue;
    // A host without git must not ship a project's ignored files in silence.
    if (find_program("git") || is_file(directory / ".gitignore"))
      component.source.ignored = ignored_paths_in(directory);
  }
}

}  // namespace slipway::stack
