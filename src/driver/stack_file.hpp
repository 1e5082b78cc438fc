#pragma once

// Turns a stack (a TOML description of images) and its lock file (the exact versions of the stack's inputs)
// into a Dockerfile.
// `build`, `lock`, `render` and `check` all use a StackFile in this order:
//
//   StackFile file(path);           // reads stack.toml and stack.lock
//   part.lock(settings, options);   // for each of file.parts(): updates the lock in memory
//   file.render();                  // generates the Dockerfile's text
//   file.parse();                   // parses that text
//   file.save(parts);               // optional: writes stack.lock

#include <map>
#include <string>
#include <vector>

#include "dockerfile/dockerfile.hpp"
#include "driver/stack_part.hpp"
#include "plan/graph.hpp"

namespace slipway::driver {

// Whether the file's name ends in ".toml", in any letter case.
bool is_stack_file(const fs::path& file);

// The stack that the arguments `[-f FILE] [DIR]` select: FILE if given, and otherwise DIR/stack.toml.
// `directory` may also be the path of a stack file.
fs::path stack_path(const std::string& directory, const std::string& file);

class StackFile {
 public:
  // The lock file need not exist. An invalid stack or lock file is an input error.
  explicit StackFile(const fs::path& file, RecipeVersion recipes = RecipeVersion::FromLock);

  const fs::path& path() const { return path_; }
  bool has_matrix() const { return !combinations_.front().values.empty(); }

  // One part for each combination of the matrix, for the host's platform.
  std::vector<StackPart>& parts() { return parts_; }
  const std::vector<StackPart>& parts() const { return parts_; }
  // The same for another platform. Those parts can be locked and saved, but are not in the Dockerfile.
  std::vector<StackPart> parts_for(const image::Platform& platform) const;

  // Locking.

  const fs::path& lock_path() const { return lock_path_; }
  // Whether a lock file existed when the stack was read.
  bool has_lock() const { return !saved_.kit.empty(); }
  // The lock file's contents, with the changes of keep() and forget_platform().
  const stack::LockFile& lock_file() const { return lock_file_; }

  // Reads the lock file again, since another target of the same command may have written the file.
  // Returns whether the file has changed. The objects of parts() keep what they have.
  bool reread_lock();

  // Prepares part.lock(), so that the part agrees with the parts in `known` where it can.
  static void borrow_entries(StackPart& part, const stack::LockFile& known, const site::Settings& settings,
                             const stack::LockOptions& options);
  // Takes the result of the part's latest lock() into lock_file().
  void keep(const StackPart& part);
  void forget_platform(const std::string& platform);
  // Writes lock_file(), unless the file has that content. Returns whether it has written the file.
  bool save();

  // Locks each of parts() without the network, as far as the lock file allows.
  void lock_offline();

  // The warnings of the parts, each once, and a warning of a lock file from a release with other build
  // scripts.
  std::vector<Warning> warnings(const std::vector<const StackPart*>& parts) const;

  // Rendering. Lock the parts first, then call render(), and then any of the other functions.

  // Renders the given parts, which are some of parts(), as one Dockerfile.
  const stack::Rendered& render(const std::vector<const StackPart*>& parts,
                                stack::Preflight preflight = stack::Preflight::Omit,
                                stack::KitScripts kit = stack::KitScripts::Include);
  std::vector<const StackPart*> all_parts() const;
  dockerfile::Dockerfile parse() const;
  // The named build contexts that the Dockerfile needs, in the syntax of --build-context.
  std::map<std::string, std::string> contexts() const;

  // The user never sees the rendered Dockerfile, so these functions replace each source location in that
  // Dockerfile with the location in the stack that caused the line.
  // A location in any other file stays unchanged.
  SourceLocation place_in_stack(const SourceLocation& place) const;
  Error translated(const Error& error) const;
  // Also replaces the titles and IDs of steps with those that the renderer chose.
  void translate(plan::Graph& graph) const;

 private:
  const stack::InstructionOrigin* cause_of(const SourceLocation& place) const;
  void forget_old_combinations();

  fs::path path_;
  fs::path lock_path_;
  RecipeVersion recipes_;
  stack::LockFile saved_;
  stack::LockFile lock_file_;
  std::vector<stack::Combination> combinations_;
  std::vector<StackPart> parts_;
  stack::Rendered rendered_;
};

}  // namespace slipway::driver
