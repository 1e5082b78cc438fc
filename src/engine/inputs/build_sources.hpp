#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "cache/shared_cache.hpp"
#include "engine/inputs/context_directory.hpp"
#include "engine/inputs/remote_fetcher.hpp"
#include "engine/inputs/selection.hpp"
#include "events/tasks.hpp"
#include "importer/image_finder.hpp"
#include "plan/planner.hpp"
#include "site/settings.hpp"
#include "store/snapshot.hpp"

namespace slipway::engine {

struct SourceOptions {
  std::variant<fs::path, image::NodePtr> context;  // a directory, or files that are in the store
  fs::path ignore_file;                            // of the main context; it need not exist
  std::map<std::string, std::string> named;        // --build-context
  bool pull = false;                               // do not settle for the store's copy of an image
  DryRun dry_run = DryRun::No;
  // A worker has no context, and finds no image by itself. It is given what the steps will ask for.
  struct Given {
    std::map<std::string, image::Image> images;  // by id
    std::set<std::string> contexts;              // by id
    std::map<Digest, StepInput> files;  // by the digest of a context's id and a request, or of a download
  };
  std::optional<Given> given;
};

// All that a build starts from: images and context directories. It answers the planner, one question at a
// time, and then serves the steps, from any thread, under the ids that it gave.
class BuildSources final : public plan::Resolver {
 public:
  BuildSources(store::Store& store, const site::Settings& settings, registry::Registries& registries,
               RemoteFetcher& fetcher, cache::SharedCache& shared, events::Tasks& tasks,
               SourceOptions options);

  std::optional<plan::ResolvedSource> named_context(const std::string& name,
                                                    const image::Platform& platform) override;
  plan::ResolvedSource image(const std::string& name, const image::Platform& platform) override;

  // Of a source that is no stage; null for a context.
  store::SnapshotPtr snapshot(const plan::Source& source) const;
  // Of a context.
  std::vector<SelectedFile> select(const plan::Source& source, const FileRequest& request) const;
  StepInput fetch(const plan::UrlInput& url) const;
  StepInput fetch(const plan::GitInput& git) const;
  // What the planner has asked for, without the files.
  SourceOptions::Given given() const;

  std::string name_of(const plan::Source& source) const;  // for people

  DryRun dry_run() const { return options_.dry_run; }

  // A snapshot's files. If its image must be unpacked first, that is shown as a task.
  image::NodePtr tree(const store::SnapshotPtr& snapshot);

 private:
  plan::ResolvedSource open(const std::string& value, const image::Platform& platform);
  plan::ResolvedSource add_image(const std::string& name, const image::Platform& platform,
                                 const std::function<image::Image()>& load);
  plan::ResolvedSource add_directory(const std::string& id, const fs::path& directory,
                                     const fs::path& ignore_file);
  image::Image bootstrapped(const std::string& suite);

  struct Base {
    std::string name;
    store::SnapshotPtr snapshot;
    Once<image::NodePtr> tree;
  };

  store::Store& store_;
  const site::Settings& settings_;
  importer::ImageFinder finder_;
  RemoteFetcher& fetcher_;
  cache::SharedCache& shared_;
  events::Tasks& tasks_;
  SourceOptions options_;
  std::map<std::string, Base> images_;
  std::map<std::string, std::unique_ptr<FileSource>> directories_;
};

}  // namespace slipway::engine
