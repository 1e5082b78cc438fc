// Reads the files of a local build context into the store (Slipway's local cache directory), except those
// that .dockerignore excludes.
//
// Hashing a large context on every build would be slow, so the store's database caches each file's digest.
// A record's key is the file's device and inode. The value is a "stamp" followed by the digest.
// The stamp holds the file's size, modification time and change time. A program can set the modification time
// back but not the change time, so a file with an unchanged stamp has unchanged content.

#include "engine/inputs/context_directory.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/units.hpp"
#include "dockerfile/limits.hpp"
#include "engine/inputs/filters.hpp"
#include "store/encoding.hpp"

namespace slipway::engine {
namespace {

// File systems round their timestamps, so a file that has just changed can change again and keep its stamp.
// A digest is cached only if the file's last change is older than this margin.
// A younger file is simply read again by the next build.
constexpr int64_t kTimestampMargin = 2 * kNanosecondsPerSecond;

// Unsigned arithmetic keeps an extreme timestamp from being undefined behaviour.
int64_t to_nanoseconds(const timespec& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * kNanosecondsPerSecond + time.tv_nsec);
}

std::string inode_key(const struct stat& status) {
  return store::Encoder().number(status.st_dev).number(status.st_ino).bytes();
}

std::string stamp_of(const struct stat& status) {
  return store::Encoder()
      .number(status.st_size)
      .number(to_nanoseconds(status.st_mtim))
      .number(to_nanoseconds(status.st_ctim))
      .bytes();
}

bool has_reliable_stamp(const struct stat& status) {
  return now() - to_nanoseconds(status.st_ctim) > kTimestampMargin;
}

}  // namespace

ContextDirectory::ContextDirectory(store::Store& store, const fs::path& directory,
                                   const fs::path& ignore_file, DryRun dry_run)
    : store_(store), directory_(fs::canonical(directory)), ignore_file_(ignore_file), dry_run_(dry_run) {
  if (fs::exists(ignore_file) && !fs::is_directory(ignore_file)) {
    const std::string text = read_file(ignore_file, dockerfile::kMaxFileSize);
    ignore_patterns_ = dockerfile::PathFilter::parse_ignore_file(text, ignore_file);
  }
  for (const fs::path& store_path : {store.root(), store.local()}) {
    store_paths_.insert(fs::canonical(store_path).lexically_relative(directory_).string());
  }
}

image::NodePtr ContextDirectory::peek(const RootPath& path) {
  image::NodePtr node = peek_on_disk(path);
  if (!node || !is_visible(path, *node)) return nullptr;
  return node;
}

std::vector<std::string> ContextDirectory::list(const RootPath& directory) {
  return list_directory(Fd::open(directory_ / directory.relative(), O_RDONLY | O_DIRECTORY));
}

image::NodePtr ContextDirectory::load(const RootPath& path, const store::Filter& filter) {
  // The scan's paths are relative to `path`, whereas the ignore rules are relative to the context's root.
  fs::path scan_root = directory_;
  std::string prefix;
  if (!path.is_root()) {
    scan_root /= path.relative();
    prefix = path.relative() + "/";
  }

  store::ScanOptions options{.kind = store::ScanKind::Context};
  options.filter = [&](const std::string& relative_path, bool is_directory) {
    const store::Visit decision = apply_ignore_rules(prefix + relative_path, is_directory);
    return narrow_by_filter(decision, filter, relative_path, is_directory);
  };
  options.find_cached_digests = [this](const std::vector<struct stat>& files) {
    return find_cached_digests(files);
  };
  options.read_content = [this](const fs::path& file, const struct stat& status) {
    return read_content(file, status);
  };

  image::NodePtr node = store::scan(scan_root, options);
  save_new_digests();
  return node;
}

std::string ContextDirectory::why_hidden(const RootPath& path) {
  const bool is_ignored = ignore_patterns_.excludes(path.relative()) && peek_on_disk(path);
  if (!is_ignored) return {};
  return ignore_file_.string() + " excludes it";
}

store::Visit ContextDirectory::apply_ignore_rules(const std::string& relative_path, bool is_directory) const {
  if (store_paths_.contains(relative_path)) return store::Visit::Skip;
  return apply_patterns(ignore_patterns_, relative_path, is_directory);
}

// Looks at one component after another. Given the whole path at once, the kernel would follow a symlink in
// the middle of the path, perhaps out of the context.
image::NodePtr ContextDirectory::peek_on_disk(const RootPath& path) const {
  fs::path host_path = directory_;
  image::NodePtr node = store::peek(host_path);
  for (const std::string& component : path.parts()) {
    if (!node || !node->is_directory()) return nullptr;
    host_path /= component;
    node = store::peek(host_path);
  }
  return node;
}

bool ContextDirectory::is_visible(const RootPath& path, const image::Node& node) {
  if (path.is_root()) return true;
  const store::Visit decision = apply_ignore_rules(path.relative(), node.is_directory());
  if (decision != store::Visit::Descend) return decision == store::Visit::Include;

  // An excluded directory is visible if a "!" pattern includes something inside the directory.
  const auto is_child_visible = [&](const std::string& name) { return peek(path / name) != nullptr; };
  return std::ranges::any_of(list(path), is_child_visible);
}

// Returns one element for each file. The element is unset if the file has to be read.
std::vector<std::optional<Digest>> ContextDirectory::find_cached_digests(
    const std::vector<struct stat>& files) {
  std::vector<std::string> keys(files.size());
  std::ranges::transform(files, keys.begin(), inode_key);
  const auto records = store_.index().get_all(store::RecordKind::FileDigest, keys);

  std::vector<std::optional<Digest>> digests(files.size());
  store::ContentList hits;
  for (size_t i = 0; i < files.size(); ++i) {
    const std::string stamp = stamp_of(files[i]);
    if (!records[i] || !records[i]->starts_with(stamp)) continue;
    digests[i] = Digest::from_bytes(records[i]->substr(stamp.size()));
    hits.emplace_back(*digests[i], files[i].st_size);
  }
  if (dry_run_ == DryRun::Yes) return digests;

  // A build needs the content too. The store may lack the content after a dry run or after a gc.
  const std::vector<bool> is_stored = store_.contents().has_all(hits);
  size_t hit_index = 0;
  for (std::optional<Digest>& digest : digests) {
    if (!digest) continue;
    if (!is_stored[hit_index]) digest.reset();
    ++hit_index;
  }
  return digests;
}

// Hashes a regular file and, except in a dry run, adds the content to the store. Thread-safe.
Digest ContextDirectory::read_content(const fs::path& path, const struct stat& status) {
  // The stamp's age is checked before the read, so that a slow read cannot make the stamp look old enough.
  const bool can_cache_digest = has_reliable_stamp(status);

  // The flags guard against a file that has been replaced by a symlink or a FIFO since the scan.
  FileReader reader(Fd::open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  Digest digest;
  try {
    if (dry_run_ == DryRun::Yes) {
      digest = HashingReader(reader).finish();
    } else {
      digest = store_.contents().add(reader, status.st_size);
    }
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) throw;
    throw Error(Fault::Input, path.string() + " shrank while it was read")
        .remedy("build again when nothing writes to the file, or list the file in .dockerignore");
  }

  if (can_cache_digest) {
    const std::lock_guard lock(mutex_);
    new_digests_.push_back(
        {.key = inode_key(status), .value = stamp_of(status) + std::string(digest.bytes())});
  }
  return digest;
}

void ContextDirectory::save_new_digests() {
  // The content must be recorded before any record that names the content.
  store_.contents().flush();

  const std::lock_guard lock(mutex_);
  std::vector<store::Index::Record> records;
  records.swap(new_digests_);
  store_.index().put_all(store::RecordKind::FileDigest, records);
}

}  // namespace slipway::engine
