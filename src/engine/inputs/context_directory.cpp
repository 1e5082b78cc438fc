// Reads the files of a local build context into the store (Slipway's local cache directory), except those
// that .dockerignore excludes.
// Also notices whether any of those files may have changed during a "pass": one attempt to read all that a
// build needs (see context_reading.cpp).

#include "engine/inputs/context_directory.hpp"

#include <fcntl.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "dockerfile/limits.hpp"
#include "engine/inputs/filters.hpp"

namespace slipway::engine {
namespace {

// How far a file's time may lag behind this host's clock, if a server sets the time or the time is rounded.
// A larger allowance makes more builds check their context with a second pass.
constexpr int64_t kForeignClockLag = 2 * kNanosecondsPerSecond;

// The kernel dates files by this clock, which lags behind now() by up to a timer tick.
int64_t file_clock_now() {
  timespec time{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &time);
  return to_nanoseconds(time);
}

dockerfile::PathFilter read_ignore_file(const fs::path& file) {
  if (!fs::exists(file) || fs::is_directory(file)) return {};
  return dockerfile::PathFilter::parse_ignore_file(read_file(file, dockerfile::kMaxFileSize), file);
}

// Covers the path, and the fields that is_same_version() compares.
Digest version_key(const fs::path& path, const struct stat& status) {
  Encoder fields;
  fields.text(path.native()).number(status.st_dev).number(status.st_ino).number(status.st_size);
  fields.number(to_nanoseconds(status.st_mtim)).number(to_nanoseconds(status.st_ctim));
  return Digest::of(fields.bytes());
}

}  // namespace

ContextDirectory::ContextDirectory(store::Store& store, const fs::path& directory,
                                   const fs::path& ignore_file, DryRun dry_run, ReadListener on_read)
    : store_(store),
      directory_(fs::canonical(directory)),
      ignore_file_(ignore_file),
      dry_run_(dry_run),
      on_read_(std::move(on_read)) {
  for (const fs::path& store_path : {store.root(), store.local()}) {
    store_paths_.insert(fs::canonical(store_path).lexically_relative(directory_).string());
  }
  start_pass();
}

void ContextDirectory::start_pass() {
  pass_start_ = file_clock_now();
  may_have_changed_ = false;
  ignore_patterns_ = read_ignore_file(ignore_file_);

  const struct stat status = Fd::open(directory_, O_PATH).status();
  device_ = status.st_dev;
  digest_cache_.emplace(store_, dry_run_);
  digest_cache_->examine_mount(directory_, status);
}

image::NodePtr ContextDirectory::peek(const RootPath& path) {
  image::NodePtr node = peek_on_disk(path);
  if (!node || !is_visible(path, *node)) return nullptr;
  return node;
}

std::vector<std::string> ContextDirectory::list(const RootPath& directory) {
  const Fd opened = Fd::open(directory_ / directory.relative(), O_RDONLY | O_DIRECTORY);
  std::vector<std::string> names = list_directory(opened);
  note_change_time(to_nanoseconds(opened.status().st_ctim), device_);
  return names;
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
    return digest_cache_->find(files);
  };
  options.read_content = [this](const fs::path& file, const struct stat& status) {
    return digest_of_file(file, status);
  };

  image::NodePtr node = store::scan(scan_root, options);
  digest_cache_->save();
  if (!node) throw changing_file_error(scan_root);
  note_directory_times(*node);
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
image::NodePtr ContextDirectory::peek_on_disk(const RootPath& path) {
  fs::path host_path = directory_;
  image::NodePtr node = store::peek(host_path);
  for (const std::string& component : path.parts()) {
    if (!node || !node->is_directory()) return nullptr;
    note_change_time(node->info.mtime, device_);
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

void ContextDirectory::note_change_time(int64_t time, dev_t device) {
  const bool is_exact =
      digest_cache_->change_times(device) == ChangeTimes::ThisHost && time % kNanosecondsPerSecond != 0;
  const int64_t lag = is_exact ? 0 : kForeignClockLag;
  if (time >= pass_start_ - lag) may_have_changed_ = true;
}

// A directory's time shows that an entry was added, deleted or renamed.
void ContextDirectory::note_directory_times(const image::Node& node) {
  if (!node.is_directory()) return;
  note_change_time(node.info.mtime, device_);
  for (const auto& [name, child] : node.children) note_directory_times(*child);
}

// The scan calls this function, from several threads, for each file whose digest the scan has not found.
Digest ContextDirectory::digest_of_file(const fs::path& path, const struct stat& status) {
  // The scan's lookup fails for a file on another mount, until that mount has been examined.
  if (status.st_dev != device_) {
    digest_cache_->examine_mount(path, status);
    if (const std::optional<Digest> cached = digest_cache_->find({status}).front()) return *cached;
  }

  // A server's clock may be wrong by any amount, so only this host's times can rule out a recent change.
  if (digest_cache_->change_times(status.st_dev) != ChangeTimes::ThisHost) may_have_changed_ = true;
  note_change_time(to_nanoseconds(status.st_ctim), status.st_dev);

  const Digest key = version_key(path, status);
  std::unique_lock lock(mutex_);
  const auto earlier = uncached_digests_.find(key);
  if (earlier != uncached_digests_.end()) return earlier->second;
  lock.unlock();
  return read_content(path, status);
}

// Hashes a regular file and, except in a dry run, adds the content to the store.
Digest ContextDirectory::read_content(const fs::path& path, const struct stat& status) {
  on_read_(status.st_size);
  const int64_t read_at = now();

  // The flags guard against a file that has been replaced by a symlink or a FIFO since the scan.
  const Fd file = Fd::open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  FileReader reader(Fd::duplicate(file.get(), file.name()));
  Digest digest;
  try {
    if (dry_run_ == DryRun::Yes) {
      digest = HashingReader(reader).finish();
    } else {
      digest = store_.contents().add(reader, status.st_size);
    }
  } catch (const Error& error) {
    // The store reports a file that ends early as invalid input.
    if (error.fault() != Fault::Input) throw;
    throw changing_file_error(path);
  }

  // The digest of a file that changed during the read belongs to no version. The next pass replaces the
  // digest.
  if (!is_same_version(status, file.status())) {
    may_have_changed_ = true;
  } else if (!digest_cache_->add(status, digest, read_at)) {
    const Digest key = version_key(path, status);
    const std::lock_guard lock(mutex_);
    uncached_digests_[key] = digest;
  }
  return digest;
}

}  // namespace slipway::engine
