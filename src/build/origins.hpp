#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "build/context_folder.hpp"
#include "build/image_finder.hpp"
#include "build/remotes.hpp"
#include "build/selection.hpp"
#include "build/tasks.hpp"
#include "cache/shared_cache.hpp"
#include "plan/planner.hpp"
#include "site/settings.hpp"
#include "store/snapshot.hpp"

namespace slipway::build {

struct OriginOptions {
  std::variant<fs::path, image::NodePtr> context;  // a folder, or files that are in the store
  fs::path ignore_file;                            // of the main context; it need not exist
  std::map<std::string, std::string> named;        // --build-context
  bool pull = false;                               // do not settle for the store's copy of an image
  Reading reading = Reading::Keep;
  // A worker has no context, and finds no image by itself. It is given what the steps will ask for.
  struct Given {
    std::map<std::string, image::Image> images;  // by id
    std::set<std::string> contexts;              // by id
    std::map<Digest, Taken> files;  // by the digest of a context's id and a request, or of a download
  };
  std::optional<Given> given;
};

// All that a build starts from: images and context folders. It answers the planner, one question at a time,
// and then serves the steps, from any thread, under the ids that it gave.
class Origins final : public plan::Resolver {
 public:
  Origins(store::Store& store, const site::Settings& settings, registry::Registries& registries,
          Remotes& remotes, cache::SharedCache& shared, Tasks& tasks, OriginOptions options);

  std::optional<plan::Origin> named_context(const std::string& name,
                                            const image::Platform& platform) override;
  plan::Origin image(const std::string& name, const image::Platform& platform) override;

  // Of a source that is no stage; null for a context.
  store::SnapshotPtr snapshot(const plan::Source& source) const;
  // Of a context.
  std::vector<Selected> select(const plan::Source& source, const Request& request) const;
  Taken fetch(const plan::UrlInput& url) const;
  Taken fetch(const plan::GitInput& git) const;
  // What the planner has asked for, without the files.
  OriginOptions::Given given() const;

  std::string name_of(const plan::Source& source) const;  // for people

  Reading reading() const { return options_.reading; }

  // A snapshot's files. If its image must be unpacked first, that is shown as a task.
  image::NodePtr tree(const store::SnapshotPtr& snapshot);

 private:
  plan::Origin open(const std::string& value, const image::Platform& platform);
  plan::Origin add_image(const std::string& name, const image::Platform& platform,
                         const std::function<image::Image()>& load);
  plan::Origin add_folder(const std::string& id, const fs::path& folder, const fs::path& ignore_file);
  image::Image bootstrapped(const std::string& suite);

  struct Base {
    std::string name;
    store::SnapshotPtr snapshot;
    Once<image::NodePtr> tree;
  };

  store::Store& store_;
  const site::Settings& settings_;
  ImageFinder finder_;
  Remotes& remotes_;
  cache::SharedCache& shared_;
  Tasks& tasks_;
  OriginOptions options_;
  std::map<std::string, Base> images_;
  std::map<std::string, std::unique_ptr<FileSource>> folders_;
};

}  // namespace slipway::build
