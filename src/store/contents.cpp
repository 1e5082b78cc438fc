// Adds file content to Slipway's local content-addressed storage, and checks that content is present and
// intact. A "content" is the bytes of one file. Small content is kept in the "index", an SQLite key-value
// table, and large content in a file of its own, called an "object".
//
// Each content has a record in the index, of the kind Content. The record's value is the bytes of a small
// content, or the modification time of a large content's object.

#include "store/contents.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "store/open_if_exists.hpp"
#include "store/sparse.hpp"

namespace slipway::store {
namespace {

constexpr mode_t kObjectMode = 0400;
// has_all() looks up this many contents in a transaction, and holds their records in memory meanwhile.
constexpr size_t kContentsPerLookup = 1024;
// In seconds. No cleaner of old files takes a file of this age.
constexpr time_t kOldestNewObject = 24 * 3600;

// Reads exactly `size` bytes from another reader, and throws if that reader ends early.
class ExactReader final : public Reader {
 public:
  ExactReader(Reader& source, uint64_t size) : source_(source), remaining_(size) {}

  size_t read(std::span<char> buffer) override {
    if (remaining_ == 0) return 0;
    const size_t wanted = std::min<uint64_t>(buffer.size(), remaining_);
    const size_t count = source_.read(buffer.first(wanted));
    if (count == 0) throw Error(Fault::Input, "a file ended before its stated size");
    remaining_ -= count;
    return count;
  }

 private:
  Reader& source_;
  uint64_t remaining_;
};

std::string encode_mtime(const struct stat& status) {
  return Encoder().number(status.st_mtim.tv_sec).number(status.st_mtim.tv_nsec).bytes();
}

void collect_nonempty_files(const image::Node& node, std::vector<const image::FileInfo*>& files) {
  if (node.info.size > 0) files.push_back(&node.info);
  for (const auto& [name, child] : node.children) collect_nonempty_files(*child, files);
}

// Removes each file whose content an earlier file has. Sorting takes far less memory than a set.
void erase_repeated_contents(std::vector<const image::FileInfo*>& files) {
  std::vector<std::pair<uint64_t, size_t>> prefixes_and_positions;
  prefixes_and_positions.reserve(files.size());
  for (size_t i = 0; i < files.size(); ++i)
    prefixes_and_positions.emplace_back(files[i]->content.prefix(), i);
  std::ranges::sort(prefixes_and_positions);

  // Different digests may share a prefix.
  uint64_t current_prefix = 0;
  std::set<Digest> seen_with_prefix;
  for (const auto& [prefix, position] : prefixes_and_positions) {
    if (prefix != current_prefix) seen_with_prefix.clear();
    current_prefix = prefix;
    const bool is_new = seen_with_prefix.insert(files[position]->content).second;
    if (!is_new) files[position] = nullptr;
  }
  std::erase(files, nullptr);
}

// Reading a file updates its atime, which costs a write of the inode. Only a file's owner may prevent that.
Fd open_without_atime(const fs::path& file) {
  Fd opened(::open(file.c_str(), O_RDONLY | O_NOFOLLOW | O_NOATIME | O_CLOEXEC), file);
  if (opened) return opened;
  return Fd::open(file, O_RDONLY | O_NOFOLLOW);
}

// Makes `object` a hard link to `file`, replacing whatever is at `object`.
// `file` is linked and not moved, so a process that is killed here loses nothing.
void link_as_object(const fs::path& file, const fs::path& object) {
  if (::link(file.c_str(), object.c_str()) == 0) return;
  const auto failure = [&] { return os_error("add " + file.string() + " to the store"); };
  if (errno != EEXIST) throw failure();

  // link() cannot replace a file, but rename() can.
  const fs::path temporary = object.parent_path() / (".slipway-" + random_hex(8));
  if (::link(file.c_str(), temporary.c_str()) != 0) throw failure();
  if (::rename(temporary.c_str(), object.c_str()) != 0) throw failure();
  // rename() keeps both names if they are already links to the same inode.
  ::unlink(temporary.c_str());
}

}  // namespace

ContentList contents_of(const image::Node& tree) {
  std::vector<const image::FileInfo*> files;
  collect_nonempty_files(tree, files);
  erase_repeated_contents(files);

  ContentList contents;
  contents.reserve(files.size());
  for (const image::FileInfo* file : files) contents.emplace_back(file->content, file->size);
  return contents;
}

ContentStore::ContentStore(fs::path directory, Index& index, Lease& lease)
    : directory_(std::move(directory)), index_(index), lease_(lease) {
  create_private_directory(directory_);
  create_private_directory(directory_ / kObjects);
}

std::string ContentStore::object_name(const Digest& content) {
  // As in git, the first two hex digits name a subdirectory.
  return std::string(kObjects) + "/" + content.hex().insert(2, "/");
}

fs::path ContentStore::prepare_object_path(const Digest& content) const {
  fs::path path = object_path(content);
  create_private_directory(path.parent_path());
  return path;
}

Digest ContentStore::add(Reader& data, uint64_t size) {
  ExactReader exact(data, size);
  if (size < kLargeSize) {
    std::string bytes(size, '\0');
    exact.fill(bytes);
    return add(bytes);
  }

  const auto store_file = [&](Reader& file) { return add_object(file, size); };
  const auto open_stored = [&](const Digest& content) -> std::optional<Fd> {
    if (!has(content, size)) return std::nullopt;
    return Fd::open(object_path(content), O_RDONLY);
  };
  return duplicates_.add(exact, size, store_file, open_stored);
}

Digest ContentStore::add(std::string_view data) {
  const Digest content = Digest::of(data);
  add_known(content, data.size(), [data](Writer& out) { out.write(data); });
  return content;
}

void ContentStore::add_known(const Digest& content, uint64_t size,
                             const std::function<void(Writer&)>& write) {
  if (size == 0) return;

  if (size < kLargeSize) {
    StringWriter bytes;
    write(bytes);
    queue_record(content, std::move(bytes.text));
  } else if (!has(content, size)) {
    AtomicFile file(directory_ / kObjects, Durability::Deferred, kObjectMode);
    SparseWriter writer(file);
    write(writer);
    writer.finish();
    commit_object(file, content);
  }
}

Digest ContentStore::add_object(Reader& data, uint64_t size) {
  AtomicFile file(directory_ / kObjects, Durability::Deferred, kObjectMode);
  HashingReader hashing_reader(data);
  SparseWriter writer(file);
  copy(hashing_reader, writer);
  writer.finish();

  const Digest content = hashing_reader.finish();
  if (!has(content, size)) commit_object(file, content);
  return content;
}

void ContentStore::commit_object(AtomicFile& file, const Digest& content) {
  file.commit(prepare_object_path(content));
  const struct stat status = file.fd().status();
  queue_record(content, encode_mtime(status));
  index_.note_unsynced_object(status.st_size);
}

Digest ContentStore::adopt(const fs::path& file, uint64_t size) {
  if (size == 0) return Digest();
  if (size < kLargeSize) {
    FileReader small_file(open_without_atime(file));
    return add(small_file, size);
  }

  FileReader reader(Fd::open(file, O_RDONLY | O_NOFOLLOW));
  const Digest content = HashingReader(reader).finish();
  if (has(content, size)) return content;

  link_as_object(file, prepare_object_path(content));
  const struct stat status = Fd::open(file, O_PATH).status();
  queue_record(content, encode_mtime(status));
  if (std::time(nullptr) - status.st_mtim.tv_sec > kOldestNewObject) {
    const std::lock_guard lock(mutex_);
    old_looking_objects_.emplace_back(content, size);
  }
  return content;
}

void ContentStore::renew_adopted_objects() {
  std::unique_lock lock(mutex_);
  const ContentList objects = std::exchange(old_looking_objects_, {});
  lock.unlock();

  for (const auto& [content, size] : objects) {
    // The check comes first, since a new mtime on record would hide earlier damage.
    if (!has_object(content, size)) continue;
    const std::optional<Fd> object = open_if_exists(object_path(content));
    if (object && ::futimens(object->get(), nullptr) == 0)
      queue_record(content, encode_mtime(object->status()));
  }
  flush();
}

bool ContentStore::has(const Digest& content, uint64_t size) {
  if (size == 0) return true;
  lease_.pin(RecordKind::Content, content.bytes());
  if (size >= kLargeSize) return has_object(content, size);
  return find_record(content).has_value();
}

std::vector<bool> ContentStore::has_all(const ContentList& contents) {
  std::vector<bool> is_present(contents.size());
  for (size_t begin = 0; begin < contents.size(); begin += kContentsPerLookup) {
    const size_t end = std::min(begin + kContentsPerLookup, contents.size());
    std::vector<std::string> keys;
    for (size_t i = begin; i < end; ++i) keys.emplace_back(contents[i].first.bytes());
    lease_.pin_all(RecordKind::Content, {keys.begin(), keys.end()});
    const std::vector<std::optional<std::string>> records = index_.get_all(RecordKind::Content, keys);

    for (size_t i = begin; i < end; ++i) {
      const auto& [content, size] = contents[i];
      const std::optional<std::string>& record = records[i - begin];
      if (size < kLargeSize) {
        is_present[i] = size == 0 || record.has_value();
      } else {
        is_present[i] = record.has_value() && has_object(content, size, record);
      }
    }
  }
  return is_present;
}

// A caller that has already read the object's record passes it as `recorded_mtime`.
bool ContentStore::has_object(const Digest& content, uint64_t size,
                              std::optional<std::string> recorded_mtime) {
  struct stat status {};
  if (::stat(object_path(content).c_str(), &status) != 0) return false;
  if (!recorded_mtime) recorded_mtime = find_record(content);

  // An object without a record, as after the loss of the index, is still good if its digest is right.
  const bool is_unchanged =
      recorded_mtime == encode_mtime(status) && static_cast<uint64_t>(status.st_size) == size;
  return is_unchanged || verify(content, size);
}

bool ContentStore::verify(const Digest& content, uint64_t size) {
  bool is_intact = false;
  if (size >= kLargeSize) {
    is_intact = verify_object(content);
  } else {
    is_intact = Digest::of(find_record(content).value_or("")) == content;
  }

  if (!is_intact) index_.erase(RecordKind::Content, content.bytes());
  return is_intact;
}

bool ContentStore::verify_object(const Digest& content) {
  const fs::path path = object_path(content);
  std::optional<Fd> file = open_if_exists(path);
  if (!file) return false;

  const struct stat status = file->status();
  FileReader reader(std::move(*file));
  if (HashingReader(reader).finish() != content) {
    ::unlink(path.c_str());
    return false;
  }

  // With the current mtime on record, the next use of the object needs no hashing.
  queue_record(content, encode_mtime(status));
  return true;
}

}  // namespace slipway::store
