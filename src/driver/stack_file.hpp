#pragma once

#include "dockerfile/dockerfile.hpp"
#include "importer/image_finder.hpp"
#include "plan/graph.hpp"
#include "stack/lock/locker.hpp"
#include "stack/render/render.hpp"

namespace slipway::driver {

bool is_stack_file(const fs::path& file);

// A stack on the disk, with the lock beside it.
class StackFile {
 public:
  explicit StackFile(const fs::path& file, bool update_recipes = false);

  const stack::Stack& written() const { return stack_; }
  const stack::Lock& saved() const { return saved_; }
  const stack::Lock& current() const { return locked_.lock; }  // after `lock`
  const fs::path& lock_path() const { return lock_path_; }
  bool has_lock() const { return !saved_.kit.empty(); }

  // Lets `lock` find and read bases. Names that `contexts` holds are not pinned.
  void give_access_to_bases(stack::LockOptions& options, store::Store& store,
                            registry::Registries& registries,
                            std::map<std::string, std::string> contexts) const;
  // Brings the lock up to date, in memory.
  const stack::Locked& lock(const site::Settings& settings, const stack::LockOptions& options);
  // `lock` again from what that started with, since an offline one drops the pins that a change should keep.
  const stack::Locked& relock(const site::Settings& settings, const stack::LockOptions& options);
  void check_target(const std::string& target) const;
  // Writes it, if it changed.
  void save() const;
  bool is_saved() const { return locked_.whole().text() == saved_.text(); }
  // Notes lines "COMPONENT REQUIREMENT" for the next `lock`. False if all were known.
  bool add_late_requirements(const std::string& lines);
  // That components are left out, or that another Slipway made the lock.
  std::vector<Warning> warnings() const;
  // The local sources and patches that an offline `lock` did without.
  std::vector<Warning> absent_files() const;

  // These follow `lock`.
  const stack::Rendered& render();
  dockerfile::Dockerfile parse() const;
  std::map<std::string, std::string> contexts() const;
  // From a line of the rendered Dockerfile to what it stands for in the stack. Other places stay.
  Place place_of(const Place& place) const;
  Error translated(const Error& error) const;
  void translate(plan::Graph& graph) const;

 private:
  const stack::Cause* cause_of(const Place& place) const;
  std::string located(const std::string& source) const;

  fs::path lock_path_;
  stack::Lock saved_;
  stack::Stack stack_;
  stack::Lock before_;
  stack::Locked locked_{saved_};
  stack::Rendered rendered_;
};

// What `lock` and `render` are given: a directory, and perhaps the file in place of its stack.toml.
fs::path stack_path(const std::string& directory, const std::string& file);

}  // namespace slipway::driver
