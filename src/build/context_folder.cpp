#include "build/context_folder.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/error.hpp"
#include "dockerfile/limits.hpp"
#include "store/encoding.hpp"

namespace slipway::build {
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

ContextFolder::ContextFolder(store::Store& store, const fs::path& folder, const fs::path& ignore_file,
                             Reading reading)
    : store_(store), folder_(fs::canonical(folder)), ignore_file_(ignore_file), reading_(reading) {
  if (fs::exists(ignore_file) && !fs::is_directory(ignore_file)) {
    ignored_ = dockerfile::PathFilter::parse_ignore_file(read_file(ignore_file, dockerfile::kLargestFile),
                                                         ignore_file);
  }
  for (const fs::path& half : {store.root(), store.local()})
    store_inside_.insert(fs::canonical(half).lexically_relative(folder_).string());
}

Visit ContextFolder::judge(const std::string& relative, bool is_folder) const {
  if (store_inside_.contains(relative)) return Visit::Skip;
  if (!ignored_.excludes(relative)) return Visit::Take;
  return is_folder && ignored_.may_include_below(relative) ? Visit::Search : Visit::Skip;
}

image::NodePtr ContextFolder::peek_on_disk(const RootPath& path) const {
  // The kernel would follow a link on the way, perhaps out of the context.
  fs::path on_disk = folder_;
  image::NodePtr node = store::peek(on_disk);
  for (const auto& part : path.parts()) {
    if (!node || !node->is_folder()) return nullptr;
    node = store::peek(on_disk /= part);
  }
  return node;
}

bool ContextFolder::is_visible(const RootPath& path, const image::Node& node) {
  const Visit verdict = path.is_root() ? Visit::Take : judge(path.relative(), node.is_folder());
  if (verdict != Visit::Search) return verdict == Visit::Take;
  return std::ranges::any_of(names(path),
                             [&](const std::string& name) { return peek(path / name) != nullptr; });
}

image::NodePtr ContextFolder::peek(const RootPath& path) {
  image::NodePtr node = peek_on_disk(path);
  return node && is_visible(path, *node) ? node : nullptr;
}

std::vector<std::string> ContextFolder::names(const RootPath& folder) {
  return list_folder(Fd::open(folder_ / folder.relative(), O_RDONLY | O_DIRECTORY));
}

std::string ContextFolder::why_hidden(const RootPath& path) {
  return ignored_.excludes(path.relative()) && peek_on_disk(path) ? ignore_file_.string() + " excludes it"
                                                                  : "";
}

image::NodePtr ContextFolder::load(const RootPath& path, const store::Filter& filter) {
  const std::string prefix = path.is_root() ? "" : path.relative() + "/";
  const auto both = [&](const std::string& relative, bool is_folder) {
    const Visit ours = judge(prefix + relative, is_folder);
    const Visit theirs = ours == Visit::Skip || !filter ? ours : filter(relative, is_folder);
    return theirs == Visit::Take ? ours : theirs;
  };
  image::NodePtr node = store::scan(
      path.is_root() ? folder_ : folder_ / path.relative(),
      {.of = store::ScanOf::Context,
       .take = [this](const fs::path& file, const struct stat& status) { return take(file, status); },
       .filter = both,
       .recall = [this](const std::vector<struct stat>& files) { return recall(files); }});
  store_.contents().flush();
  const std::lock_guard lock(mutex_);
  store_.index().put_all(store::Kind::FileDigest, std::exchange(learnt_, {}));
  return node;
}

std::vector<std::optional<Digest>> ContextFolder::recall(const std::vector<struct stat>& files) {
  std::vector<std::string> keys(files.size());
  std::ranges::transform(files, keys.begin(), inode_of);
  const auto records = store_.index().get_all(store::Kind::FileDigest, keys);
  std::vector<std::optional<Digest>> contents(files.size());
  std::vector<std::pair<Digest, uint64_t>> needed;
  for (size_t i = 0; i < files.size(); ++i) {
    const std::string stamp = stamp_of(files[i]);
    if (!records[i] || !records[i]->starts_with(stamp)) continue;
    contents[i] = Digest::from_bytes(records[i]->substr(stamp.size()));
    needed.emplace_back(*contents[i], files[i].st_size);
  }
  if (reading_ == Reading::HashOnly) return contents;
  const std::vector<bool> is_stored = store_.contents().has_all(needed);
  size_t next = 0;
  for (std::optional<Digest>& content : contents) {
    if (content && !is_stored[next++]) content.reset();
  }
  return contents;
}

Digest ContextFolder::take(const fs::path& path, const struct stat& status) {
  const bool settled = has_settled(status);
  FileReader reader(Fd::open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  Digest content;
  try {
    content = reading_ == Reading::Keep ? store_.contents().add(reader, status.st_size)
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

}  // namespace slipway::build
