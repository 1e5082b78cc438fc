#pragma once

// Reads a build context from a directory of the host.

#include <sys/stat.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dockerfile/patterns.hpp"
#include "engine/inputs/dry_run.hpp"
#include "engine/inputs/file_digest_cache.hpp"
#include "engine/inputs/file_source.hpp"
#include "store/store.hpp"

namespace slipway::engine {

// Hides the entries that the ignore file excludes.
// Also hides the store (Slipway's local cache directory), if the store lies in the directory.
// A file that an earlier build has read is read again only if the file may have changed. Thread-safe.
class ContextDirectory final : public FileSource {
 public:
  // Learns the size of each file that is about to be read. May be called from several threads.
  using ReadListener = std::function<void(uint64_t size)>;

  // `ignore_file` need not exist.
  ContextDirectory(store::Store& store, const fs::path& directory, const fs::path& ignore_file,
                   DryRun dry_run, ReadListener on_read);

  image::NodePtr peek(const RootPath& path) override;
  std::vector<std::string> list(const RootPath& directory) override;
  image::NodePtr load(const RootPath& path, const store::Filter& filter) override;
  std::string why_hidden(const RootPath& path) override;
  void start_pass() override;
  bool may_have_changed_in_pass() const override { return may_have_changed_; }

 private:
  store::Visit apply_ignore_rules(const std::string& relative_path, bool is_directory) const;
  image::NodePtr peek_on_disk(const RootPath& path);
  bool is_visible(const RootPath& path, const image::Node& node);
  void note_change_time(int64_t time, dev_t device);
  void note_directory_times(const image::Node& node);
  Digest digest_of_file(const fs::path& path, const struct stat& status);
  Digest read_content(const fs::path& path, const struct stat& status);

  store::Store& store_;
  fs::path directory_;
  fs::path ignore_file_;
  std::set<std::string> store_paths_;  // the store's root and its local directory, relative to directory_
  DryRun dry_run_;
  ReadListener on_read_;

  // start_pass() renews these members.
  dockerfile::PathFilter ignore_patterns_;
  std::optional<FileDigestCache> digest_cache_;
  dev_t device_ = 0;  // of directory_
  int64_t pass_start_ = 0;
  std::atomic<bool> may_have_changed_ = false;

  // The digests of the files that this build has read, and that digest_cache_ has refused.
  // A second pass reads only the files that have changed.
  std::mutex mutex_;
  std::map<Digest, Digest> uncached_digests_;  // the key is a hash of the file's path and version
};

}  // namespace slipway::engine
