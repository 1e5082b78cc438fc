#pragma once

// Everything that a build reads from outside: base images, build contexts, URLs and git repositories.

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/once.hpp"
#include "cache/shared_cache.hpp"
#include "engine/inputs/context_directory.hpp"
#include "engine/inputs/context_reading.hpp"
#include "engine/inputs/dry_run.hpp"
#include "engine/inputs/remote_fetcher.hpp"
#include "engine/inputs/selection.hpp"
#include "events/tasks.hpp"
#include "importer/image_finder.hpp"
#include "plan/planner.hpp"
#include "site/settings.hpp"
#include "store/snapshot.hpp"

namespace slipway::engine {

// The named context "target:NAME" is the image of another target of the same command.
constexpr std::string_view kTargetContextPrefix = "target:";

struct SourceOptions {
  // The main context: a directory of the host, or a tree whose content is in the store (Slipway's
  // local cache directory).
  std::variant<fs::path, image::NodePtr> context;
  fs::path ignore_file;                              // of the main context; the file need not exist
  std::map<std::string, std::string> named;          // --build-context NAME=LOCATION
  std::map<std::string, image::Image> built_images;  // by a LOCATION such as "target:base"
  bool pull = false;  // --pull: ask the registry even if the store has the image
  DryRun dry_run = DryRun::No;

  // A cluster worker has no build context, and does not look up images by itself.
  // The host that submits the job resolves all sources in advance, and passes the results in this form.
  struct Resolved {
    std::map<std::string, image::Image> images;  // by source id
    std::set<std::string> contexts;              // the source ids
    std::map<Digest, StepInput> files;           // by the request's digest; see file_request.hpp
  };
  std::optional<Resolved> given;  // set only on a worker
};

// A build uses this class in two phases.
// First the planner resolves names, from one thread, and gets an id for each source.
// Then read_contexts() fixes the version of the contexts, and the steps read files by those ids, from any
// thread.
class BuildSources final : public plan::Resolver {
 public:
  BuildSources(store::Store& store, const site::Settings& settings, registry::Registries& registries,
               RemoteFetcher& fetcher, cache::SharedCache& shared, events::Tasks& tasks,
               SourceOptions options);

  // The planner's phase: these functions look up a --build-context name and an image name.
  std::optional<plan::ResolvedSource> named_context(const std::string& name,
                                                    const image::Platform& platform) override;
  plan::ResolvedSource image(const std::string& name, const image::Platform& platform) override;

  // The snapshot (the state of a file system, on which steps build) of scratch or of an image.
  // Null for a context or a stage.
  store::SnapshotPtr snapshot(const plan::Source& source) const;
  // A snapshot's files. If the base image must be unpacked first, the unpacking is shown as a task.
  image::NodePtr tree(const store::SnapshotPtr& snapshot);

  // Reads all that the graph's steps need from contexts, as one version that select() serves from then on.
  // If a later graph needs further files, the version is replaced as a whole. No step may be running.
  void read_contexts(const plan::Graph& graph);
  // Selects files from a build context. Without read_contexts(), the files are read at once.
  std::vector<SelectedFile> select(const plan::Source& source, const FileRequest& request) const;
  // The remote sources of ADD.
  StepInput fetch(const plan::UrlInput& url) const;
  StepInput fetch(const plan::GitInput& git) const;

  // The images and contexts that the planner has resolved, for a worker. The caller fills in Resolved::files.
  SourceOptions::Resolved given() const;

  // How messages name `source`, which must not be a stage.
  std::string name_of(const plan::Source& source) const;

  DryRun dry_run() const { return options_.dry_run; }

 private:
  struct BaseImage {
    std::string name;
    store::SnapshotPtr snapshot;  // null if the image could not be resolved
    Once<image::NodePtr> tree;
  };

  plan::ResolvedSource open_named_context(const std::string& location, const image::Platform& platform);
  plan::ResolvedSource add_image(const std::string& name, const image::Platform& platform,
                                 const std::function<image::Image()>& find_image);
  plan::ResolvedSource add_directory(const std::string& id, const fs::path& directory,
                                     const fs::path& ignore_file);
  plan::ResolvedSource add_remote_context(const std::string& address);
  image::Image find_in_store_or_registry(const std::string& name, const image::Platform& platform);
  image::Image find_or_bootstrap(const std::string& suite);
  image::NodePtr unpack(const BaseImage& base);
  void show_long_reading(uint64_t file_size);

  store::Store& store_;
  const site::Settings& settings_;
  importer::ImageFinder finder_;
  RemoteFetcher& fetcher_;
  cache::SharedCache& shared_;
  events::Tasks& tasks_;
  SourceOptions options_;
  std::map<std::string, BaseImage> images_;                      // by source id
  std::map<std::string, std::unique_ptr<FileSource>> contexts_;  // by source id
  ContextResults context_results_;

  std::mutex reading_mutex_;  // guards the two members below
  uint64_t bytes_read_ = 0;
  std::unique_ptr<events::Tasks::Running> reading_task_;
};

}  // namespace slipway::engine
