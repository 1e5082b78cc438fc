#pragma once

// Turns a stack (a TOML description of an image) and its lock file (the exact versions of the stack's inputs)
// into a Dockerfile.
// `build`, `lock`, `render` and `check` all use a StackFile in this order:
//
//   StackFile file(path);           // reads stack.toml and stack.lock
//   file.lock(settings, options);   // updates the lock in memory
//   file.render();                  // generates the Dockerfile's text
//   file.parse();                   // parses that text
//   file.save();                    // optional: writes stack.lock

#include <map>
#include <string>
#include <vector>

#include "dockerfile/dockerfile.hpp"
#include "importer/image_finder.hpp"
#include "plan/graph.hpp"
#include "stack/lock/locker.hpp"
#include "stack/render/render.hpp"

namespace slipway::driver {

// Whether the file's name ends in ".toml", in any letter case.
bool is_stack_file(const fs::path& file);

// The stack that the arguments `[-f FILE] [DIR]` select: FILE if given, and otherwise DIR/stack.toml.
// `directory` may also be the path of a stack file.
fs::path stack_path(const std::string& directory, const std::string& file);

// Which version of the built-in recipes (instructions for building one project each) a stack is read with.
enum class RecipeVersion {
  FromLock,  // the copies in the lock file, where the lock file has a copy
  Latest,    // the recipes of this release of Slipway
};

class StackFile {
 public:
  // The lock file need not exist. An invalid stack or lock file is an input error.
  explicit StackFile(const fs::path& file, RecipeVersion recipes = RecipeVersion::FromLock);

  // The stack as the user wrote it, before anything from the lock is filled in.
  const stack::Stack& written() const { return stack_; }
  // Throws an input error, with a suggestion, if `target` cannot be a value of --target for this stack.
  void check_target(const std::string& target) const;

  // Locking.

  const fs::path& lock_path() const { return lock_path_; }
  // Whether a lock file existed when the stack was read. saved() returns the contents of that file.
  bool has_lock() const { return !saved_lock_.kit.empty(); }
  const stack::Lock& saved() const { return saved_lock_; }
  // The result of the latest lock() or relock().
  const stack::Lock& current() const { return lock_result_.lock; }

  // Sets the callbacks in `options` with which lock() finds and reads base images.
  // A base image that one of the `named_contexts` replaces gets no digest in the lock.
  void set_base_image_callbacks(stack::LockOptions& options, store::Store& store,
                                registry::Registries& registries,
                                std::map<std::string, std::string> named_contexts) const;

  // Updates the lock in memory, and keeps every pin (a recorded version, commit or digest) that still fits
  // the stack.
  const stack::LockResult& lock(const site::Settings& settings, const stack::LockOptions& options);
  // Repeats the latest lock() from the same starting point, with other options.
  // Use this function after an offline lock(), whose result omits pins that an online lock would keep.
  const stack::LockResult& relock(const site::Settings& settings, const stack::LockOptions& options);
  // Records requirements that a built wheel revealed, for the next lock().
  // Each line has the form "COMPONENT REQUIREMENT". Returns false if no requirement is new.
  bool add_late_requirements(const std::string& lines);
  // The same for the build requirements that a component's back end has asked for.
  bool add_back_end_requirements(const std::string& lines);

  // Whether the lock in memory equals saved().
  bool is_saved() const;
  // Writes the lock file, unless is_saved() is true.
  void save() const;

  // Warns of what locking did not honour, of unknown GPUs, of components (the stack's projects) that support
  // none of its GPUs and are left out, and of a lock file from a release with other build scripts.
  std::vector<Warning> warnings() const;
  // Warns of the local sources and patches that do not exist. An offline lock() tolerates their absence.
  std::vector<Warning> missing_file_warnings() const;

  // Rendering. Call lock() first, then render(), and then any of the other functions.

  const stack::Rendered& render(stack::Preflight preflight = stack::Preflight::Omit,
                                stack::KitScripts kit = stack::KitScripts::Include);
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
  std::string resolve_source(const std::string& source) const;

  fs::path lock_path_;
  stack::Lock saved_lock_;
  stack::Stack stack_;
  stack::Lock starting_lock_;  // the input of the latest lock()
  stack::LockResult lock_result_{saved_lock_};
  stack::Rendered rendered_;
};

}  // namespace slipway::driver
