#pragma once

// A run of a RUN, in a directory of its own under steps/. The directory is removed when the command succeeds.
// So however else it ends, `kill -9` and a full disk included, its files are there with no further work.

#include "engine/run/run_spec.hpp"

namespace slipway::engine {

// Which step of which build file it is for.
struct StepPlace {
  std::string project;
  std::string stage;
  size_t number = 0;  // from 0, of `steps`
  size_t steps = 0;
  std::string title;
  std::string id;  // plan::Step::id
};

class Attempt {
 public:
  // A new one, which nobody else can take while this lives.
  explicit Attempt(store::Store& store);
  // One that has ended, by its directory's name; unset if it is gone or still running.
  static std::optional<Attempt> open(store::Store& store, const std::string& name);
  // Those for this step, the one to resume first. It may have been edited, or have moved within its stage.
  static std::vector<Attempt> earlier(store::Store& store, const std::string& project,
                                      const plan::Stage& stage, size_t number);

  const fs::path& directory() const { return directory_; }
  std::string name() const { return directory_.filename(); }
  const StepPlace& place() const { return place_; }
  const RunSpec& spec() const { return spec_; }
  // What the steps before it gave. The spec's snapshot may have an earlier attempt's files on top.
  const store::SnapshotPtr& start() const { return resumes_ ? spec_.snapshot->parent() : spec_.snapshot; }
  // How long it ran; unset if it was killed.
  std::optional<double> seconds() const;
  // It started from nothing and ended far sooner, as when someone forgets --resume.
  bool is_dwarfed_by(const Attempt& other) const;

  // Call just before the command starts.
  void begin(StepPlace place, RunSpec spec, MountPoints& mount_points, bool resumes);
  // Its command has ended without success. Flushes its files, so that they outlast a restart of the machine.
  void keep() const;
  // The spec's snapshot as the command left it. Reading it loses nothing.
  image::NodePtr files() const;
  // Hands over its files for removal, unless another process is using them.
  TempDir discard() &&;

 private:
  Attempt(store::Store& store, fs::path directory, Fd lock)
      : store_(&store), directory_(std::move(directory)), lock_(std::move(lock)) {}

  store::Store* store_;
  fs::path directory_;
  Fd lock_;
  StepPlace place_;
  RunSpec spec_;
  bool resumes_ = false;
  int64_t began_ = 0;
  std::string boot_;
  std::string mount_points_;
};

// `left` is what a command made of `before`. The result is `left` with the changes from `before` to `now`,
// which are made to look newer than anything that the command built.
image::NodePtr carry_over(const image::NodePtr& left, const image::NodePtr& before,
                          const image::NodePtr& now);

}  // namespace slipway::engine
