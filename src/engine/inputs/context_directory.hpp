#pragma once

#include <mutex>
#include <set>

#include "base/error.hpp"
#include "dockerfile/patterns.hpp"
#include "engine/inputs/file_source.hpp"
#include "store/store.hpp"

namespace slipway::engine {

// A dry run, as in `slipway plan`, only hashes the files of a context and adds no content to the store.
// Its trees therefore serve only for cache keys.
enum class DryRun { No, Yes };

// Thrown under DryRun::Yes, where only a download would tell what some files are.
class Undecided : public Error {
 public:
  explicit Undecided(std::string why) : Error(Fault::Host, std::move(why)) {}
};

// A build context on the disk, less what its ignore file excludes and less the store, if that lies inside.
// A file is read only if its inode, size or times have changed since it was last seen. Safe across threads.
class ContextDirectory final : public FileSource {
 public:
  // `ignore_file` need not exist.
  ContextDirectory(store::Store& store, const fs::path& directory, const fs::path& ignore_file,
                   DryRun dry_run);

  image::NodePtr peek(const RootPath& path) override;
  std::vector<std::string> names(const RootPath& directory) override;
  image::NodePtr load(const RootPath& path, const store::Filter& filter) override;
  std::string why_hidden(const RootPath& path) override;

 private:
  image::NodePtr peek_on_disk(const RootPath& path) const;
  store::Visit judge(const std::string& relative, bool is_directory) const;
  bool is_visible(const RootPath& path, const image::Node& node);
  std::vector<std::optional<Digest>> recall(const std::vector<struct stat>& files);
  Digest take(const fs::path& path, const struct stat& status);

  store::Store& store_;
  fs::path directory_;
  fs::path ignore_file_;
  dockerfile::PathFilter ignored_;
  std::set<std::string> store_inside_;  // both halves, relative to the directory
  DryRun dry_run_;
  std::mutex mutex_;
  std::vector<store::Index::Record> learnt_;
};

}  // namespace slipway::engine
