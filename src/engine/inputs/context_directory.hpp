#pragma once

// Reads a build context from a directory of the host.

#include <sys/stat.h>

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dockerfile/patterns.hpp"
#include "engine/inputs/dry_run.hpp"
#include "engine/inputs/file_source.hpp"
#include "store/store.hpp"

namespace slipway::engine {

// Hides the entries that the ignore file excludes.
// Also hides the store (Slipway's local cache directory), if the store lies in the directory.
// A file is read only if its inode, size or times have changed since a build last read the file. Thread-safe.
class ContextDirectory final : public FileSource {
 public:
  // `ignore_file` need not exist.
  ContextDirectory(store::Store& store, const fs::path& directory, const fs::path& ignore_file,
                   DryRun dry_run);

  image::NodePtr peek(const RootPath& path) override;
  std::vector<std::string> list(const RootPath& directory) override;
  image::NodePtr load(const RootPath& path, const store::Filter& filter) override;
  std::string why_hidden(const RootPath& path) override;

 private:
  store::Visit apply_ignore_rules(const std::string& relative_path, bool is_directory) const;
  image::NodePtr peek_on_disk(const RootPath& path) const;
  bool is_visible(const RootPath& path, const image::Node& node);
  std::vector<std::optional<Digest>> find_cached_digests(const std::vector<struct stat>& files);
  Digest read_content(const fs::path& path, const struct stat& status);
  void save_new_digests();

  store::Store& store_;
  fs::path directory_;
  fs::path ignore_file_;
  dockerfile::PathFilter ignore_patterns_;
  std::set<std::string> store_paths_;  // the store's root and its local directory, relative to directory_
  DryRun dry_run_;

  std::mutex mutex_;
  std::vector<store::Index::Record> new_digests_;  // not in the index yet; guarded by mutex_
};

}  // namespace slipway::engine
