#include "engine/inputs/context_directory.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/error.hpp"
#include "dockerfile/limits.hpp"
#include "store/encoding.hpp"

namespace slipway::engine {
namespace {

using store::Visit;

int64_t nanoseconds(const timespec& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * kNanosecondsPerSecond + time.tv_nsec);
}

std::string inode_of(const struct stat& status) {
  return store::Encoder().number(status.st_dev).number(status.st_ino).bytes();
}

std::string stamp_of(const struct stat& status) {
  return store::Encoder()
      .number(status.st_size)
      .number(nanoseconds(status.st_mtim))
      .number(nanoseconds(status.st_ctim))
      .bytes();
}

// File systems keep times coarsely, so a file changed this recently could change again under the same stamp.
bool has_settled(const struct stat& status) {
  return now() - nanoseconds(status.st_ctim) > 2 * kNanosecondsPerSecond;
}

}  // namespace

ContextDirectory::ContextDirectory(store::Store& store, const fs::path& directory,
                                   const fs::path& ignore_file, DryRun dry_run)
    : store_(store), directory_(fs::canonical(directory)), ignore_file_(ignore_file), dry_run_(dry_run) {
  if (fs::exists(ignore_file) && !fs::is_directory(ignore_file)) {
    ignored_ = dockerfile::PathFilter::parse_ignore_file(read_file(ignore_file, dockerfile::kLargestFile),
                                                         ignore_file);
  }
  for (const fs::path& half : {store.root(), store.local()})
    store_inside_.insert(fs::canonical(half).lexically_relative(directory_).string());
}

Visit ContextDirectory::judge(const std::string& relative, bool is_directory) const {
  if (store_inside_.contains(relative)) return Visit::Skip;
  if (!ignored_.excludes(relative)) return Visit::Take;
  return is_directory && ignored_.may_include_below(relative) ? Visit::Search : Visit::Skip;
}

image::NodePtr ContextDirectory::peek_on_disk(const RootPath& path) const {
  // The kernel would follow a link on the way, perhaps out of the context.
  fs::path on_disk = directory_;
  image::NodePtr node = store::peek(on_disk);
  for (const auto& part : path.parts()) {
    if (!node || !node->is_directory()) return nullptr;
    node = store::peek(on_disk /= part);
  }
  return node;
}

bool ContextDirectory::is_visible(const RootPath& path, const image::Node& node) {
  const Visit verdict = path.is_root() ? Visit::Take : judge(path.relative(), node.is_directory());
  if (verdict != Visit::Search) return verdict == Visit::Take;
  return std::ranges::any_of(names(path),
                             [&](const std::string& name) { return peek(path / name) != nullptr; });
}

image::NodePtr ContextDirectory::peek(const RootPath& path) {
  image::NodePtr node = peek_on_disk(path);
  return node && is_visible(path, *node) ? node : nullptr;
}

std::vector<std::string> ContextDirectory::names(const RootPath& directory) {
  return list_directory(Fd::open(directory_ / directory.relative(), O_RDONLY | O_DIRECTORY));
}

std::string ContextDirectory::why_hidden(const RootPath& path) {
  return ignored_.excludes(path.relative()) && peek_on_disk(path) ? ignore_file_.string() + " excludes it"
                                                                  : "";
}

image::NodePtr ContextDirectory::load(const RootPath& path, const store::Filter& filter) {
  const std::string prefix = path.is_root() ? "" : path.relative() + "/";
  const auto both = [&](const std::string& relative, bool is_directory) {
    const Visit ours = judge(prefix + relative, is_directory);
    const Visit theirs = ours == Visit::Skip || !filter ? ours : filter(relative, is_directory);
    return theirs == Visit::Take ? ours : theirs;
  };
  image::NodePtr node = store::scan(
      path.is_root() ? directory_ : directory_ / path.relative(),
      {.of = store::ScanOf::Context,
       .take = [this](const fs::path& file, const struct stat& status) { return take(file, status); },
       .filter = both,
       .recall = [this](const std::vector<struct stat>& files) { return recall(files); }});
  store_.contents().flush();
  const std::lock_guard lock(mutex_);
  store_.index().put_all(store::RecordKind::FileDigest, std::exchange(learnt_, {}));
  return node;
}

std::vector<std::optional<Digest>> ContextDirectory::recall(const std::vector<struct stat>& files) {
  std::vector<std::string> keys(files.size());
  std::ranges::transform(files, keys.begin(), inode_of);
  const auto records = store_.index().get_all(store::RecordKind::FileDigest, keys);
  std::vector<std::optional<Digest>> contents(files.size());
  std::vector<std::pair<Digest, uint64_t>> needed;
  for (size_t i = 0; i < files.size(); ++i) {
    const std::string stamp = stamp_of(files[i]);
    if (!records[i] || !records[i]->starts_with(stamp)) continue;
    contents[i] = Digest::from_bytes(records[i]->substr(stamp.size()));
    needed.emplace_back(*contents[i], files[i].st_size);
  }
  if (dry_run_ == DryRun::Yes) return contents;
  const std::vector<bool> is_stored = store_.contents().has_all(needed);
  size_t next = 0;
  for (std::optional<Digest>& content : contents) {
    if (content && !is_stored[next++]) content.reset();
  }
  return contents;
}

Digest ContextDirectory::take(const fs::path& path, const struct stat& status) {
  const bool settled = has_settled(status);
  FileReader reader(Fd::open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  Digest content;
  try {
    content = dry_run_ == DryRun::No ? store_.contents().add(reader, status.st_size)
                                     : HashingReader(reader).finish();
  } catch (const Error& error) {
    if (error.fault() != Fault::Input) throw;
    throw Error(Fault::Input, path.string() + " shrank while it was read")
        .remedy("build again when nothing writes to it, or list it in .dockerignore");
  }
  if (settled) {
    const std::lock_guard lock(mutex_);
    learnt_.push_back({inode_of(status), stamp_of(status) + std::string(content.bytes())});
  }
  return content;
}

}  // namespace slipway::engine
