#pragma once

// Guesses which paths and packages a layer contains, from the text of the commands that make the layer.
// The Dockerfile linter uses the guess to report steps that remove or change the files of an earlier layer.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/root_path.hpp"
#include "check/shell_command.hpp"

namespace slipway::check {

// What one or more layers are known to contain. The real layers may contain much more.
struct LayerContents {
  std::set<RootPath> paths;        // the destinations of COPY, and the outputs that commands name
  std::set<RootPath> large_paths;  // those of `paths` that are downloads, clones, or copies of whole trees
  std::set<std::string> packages;
  // The directories that WORKDIR or mkdir created, and that no later step could have filled.
  std::set<RootPath> empty_directories;

  // Ignores "/" and "/tmp", which say nothing about any particular file.
  void add_path(const RootPath& path);
  void add_large_path(const RootPath& path);
  // Whether `path` is a known path, or lies above or below a known path.
  bool overlaps(const RootPath& path) const;
};

// Whether any of `paths` is `directory` or lies below `directory`.
bool any_lies_within(const std::set<RootPath>& paths, const RootPath& directory);
// Whether any of `directories` is `path` or lies above `path`.
bool any_contains(const std::set<RootPath>& directories, const RootPath& path);

// Resolves the argument of a command against the working directory.
// The result ends before the first wildcard or unknown variable, so "/a/*.o" gives "/a".
// Returns nullopt if even the start is unknown, as in "$DIR/a" or "~/a".
std::optional<RootPath> resolve_argument(const std::string& argument, const RootPath& working_directory);

// The unresolved paths that a command visibly creates, such as the destination of `cp` or the target of ">".
std::vector<std::string> output_paths(const ShellCommand& command);

// Whether the command is curl, wget or `git clone`.
bool is_download(const ShellCommand& command);

// Whether a path has the name of a script, a text file, or a directory of such files.
bool seems_small(const std::string& path);
// These two functions judge by the name too.
bool is_archive(const std::string& path);
bool is_cache_or_build_tree(const std::string& path);

// Whether the command is known to add no large files, as is true of `rm`, `chmod` and `apt-get clean`.
bool is_housekeeping(const ShellCommand& command);

}  // namespace slipway::check
