#include "store/contents.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "store/encoding.hpp"

namespace slipway::store {
namespace {

// Gives exactly `size` bytes of another reader.
class ExactReader final : public Reader {
 public:
  ExactReader(Reader& source, uint64_t size) : source_(source), left_(size) {}

  size_t read(std::span<char> buffer) override {
    if (left_ == 0) return 0;
    const size_t count = source_.read(buffer.first(std::min<uint64_t>(buffer.size(), left_)));
    if (count == 0) throw Error(Fault::Input, "a file ended before its stated size");
    left_ -= count;
    return count;
  }

 private:
  Reader& source_;
  uint64_t left_;
};

std::string time_of(const struct stat& status) {
  return Encoder().number(status.st_mtim.tv_sec).number(status.st_mtim.tv_nsec).bytes();
}

}  // namespace

ContentList contents_of(const image::Node& tree) {
  ContentList contents;
  std::set<Digest> seen;
  const std::function<void(const image::Node&)> visit = [&](const image::Node& node) {
    if (node.info.size > 0 && seen.insert(node.info.content).second)
      contents.emplace_back(node.info.content, node.info.size);
    for (const auto& child : node.children) visit(*child.second);
  };
  visit(tree);
  return contents;
}

ContentStore::ContentStore(fs::path directory, Index& index, Lease& lease)
    : directory_(std::move(directory)), index_(index), lease_(lease) {
  create_private_directory(directory_);
  create_private_directory(directory_ / kObjects);
}

std::string ContentStore::object_name(const Digest& content) {
  return std::string(kObjects) + "/" + content.hex().insert(2, "/");
}

fs::path ContentStore::new_object_path(const Digest& content) const {
  fs::path path = directory_ / object_name(content);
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
  return repeats_.add(
      exact, size, [&](Reader& whole) { return add_object(whole, size); },
      [&](const Digest& content) -> std::optional<Fd> {
        if (!has(content, size)) return std::nullopt;
        return Fd::open(directory_ / object_name(content), O_RDONLY);
      });
}

Digest ContentStore::add_object(Reader& data, uint64_t size) {
  AtomicFile file(directory_ / kObjects, Durability::Deferred, 0400);
  HashingReader hashed(data);
  copy(hashed, file);
  const Digest content = hashed.finish();
  if (!has(content, size)) {
    file.commit(new_object_path(content));
    remember_object(content);
  }
  return content;
}

Digest ContentStore::add(std::string_view data) {
  const Digest content = Digest::of(data);
  if (data.size() < kLargeSize) {
    if (!data.empty()) remember(content, std::string(data));
  } else if (!has(content, data.size())) {
    AtomicFile file(directory_ / kObjects, Durability::Deferred, 0400);
    file.write(data);
    file.commit(new_object_path(content));
    remember_object(content);
  }
  return content;
}

Digest ContentStore::adopt(const fs::path& file, uint64_t size) {
  if (size == 0) return {};
  FileReader reader(Fd::open(file, O_RDONLY | O_NOFOLLOW));
  if (size < kLargeSize) return add(reader, size);
  const Digest content = HashingReader(reader).finish();
  if (has(content, size)) return content;
  // The file stays as it is, so that whoever is killed here loses nothing.
  const fs::path object = new_object_path(content);
  const auto link = [&](const fs::path& name) { return ::link(file.c_str(), name.c_str()) == 0; };
  if (!link(object)) {
    const fs::path aside = object.parent_path() / (".slipway-" + random_hex(8));
    if (errno != EEXIST || !link(aside) || ::rename(aside.c_str(), object.c_str()) != 0)
      throw os_error("add " + file.string() + " to the store");
    ::unlink(aside.c_str());  // rename leaves it if both are one file
  }
  remember_object(content);
  return content;
}

void ContentStore::remember(const Digest& content, std::string bytes) {
  const std::lock_guard lock(mutex_);
  pending_bytes_ += Digest::kSize + bytes.size();
  pending_.insert_or_assign(content, std::move(bytes));
  if (pending_bytes_ >= 8 * kMiB) flush_locked();
}

void ContentStore::remember_object(const Digest& content) {
  remember(content, time_of(Fd::open(directory_ / object_name(content), O_PATH).status()));
}

void ContentStore::flush() {
  const std::lock_guard lock(mutex_);
  flush_locked();
}

void ContentStore::flush_locked() {
  std::vector<Index::Record> records;
  records.reserve(pending_.size());
  for (const auto& [content, bytes] : pending_) records.push_back({std::string(content.bytes()), bytes});
  std::vector<std::string_view> keys;
  keys.reserve(records.size());
  for (const Index::Record& record : records) keys.emplace_back(record.key);
  lease_.pin_all(RecordKind::Content, keys);
  index_.put_all(RecordKind::Content, records);
  pending_.clear();
  pending_bytes_ = 0;
}

std::optional<std::string> ContentStore::record_of(const Digest& content) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = pending_.find(content); found != pending_.end()) return found->second;
  }
  return index_.get(RecordKind::Content, content.bytes());
}

bool ContentStore::has_object(const Digest& content, uint64_t size, std::optional<std::string> time) {
  struct stat status {};
  if (::stat((directory_ / object_name(content)).c_str(), &status) != 0) return false;
  if (!time) time = record_of(content);
  return time && ((*time == time_of(status) && static_cast<uint64_t>(status.st_size) == size) ||
                  verify(content, size));
}

bool ContentStore::has(const Digest& content, uint64_t size) {
  if (size == 0) return true;
  lease_.pin(RecordKind::Content, content.bytes());
  return size >= kLargeSize ? has_object(content, size) : record_of(content).has_value();
}

std::vector<bool> ContentStore::has_all(const ContentList& contents) {
  std::vector<std::string> keys;
  keys.reserve(contents.size());
  for (const auto& entry : contents) keys.emplace_back(entry.first.bytes());
  lease_.pin_all(RecordKind::Content, {keys.begin(), keys.end()});
  const std::vector<std::optional<std::string>> records = index_.get_all(RecordKind::Content, keys);
  std::vector<bool> found;
  for (const auto& [content, size] : contents) {
    const std::optional<std::string>& record = records[found.size()];
    found.push_back(size == 0 || (record && (size < kLargeSize || has_object(content, size, record))));
  }
  return found;
}

bool ContentStore::verify(const Digest& content, uint64_t size) {
  const fs::path path = directory_ / object_name(content);
  if (size < kLargeSize && Digest::of(record_of(content).value_or("")) == content) return true;
  if (size >= kLargeSize && is_file(path)) {
    if (FileReader reader(path); HashingReader(reader).finish() == content) {
      remember_object(content);
      return true;
    }
    ::unlink(path.c_str());
  }
  index_.erase(RecordKind::Content, content.bytes());
  return false;
}

void ContentStore::gather(const image::Node& tree) {
  if (!supplier_) return;
  supplier_(tree);
  flush();
  const ContentList all = contents_of(tree);
  const std::vector<bool> present = has_all(all);
  if (const auto missing = std::ranges::find(present, false); missing != present.end())
    throw damaged(all[missing - present.begin()].first);
}

bool ContentStore::is_supplied(const Digest& content, uint64_t size) {
  if (supplier_) supplier_({{.type = image::FileType::Regular, .size = size, .content = content}, {}});
  return supplier_ && has(content, size);
}

void ContentStore::require(const image::Node& tree) {
  if (tree.info.size >= kLargeSize && !has_object(tree.info.content, tree.info.size))
    throw damaged(tree.info.content);
  for (const auto& child : tree.children) require(*child.second);
}

Error ContentStore::damaged(const Digest& content) {
  found_damage_ = true;
  return Error(Fault::Host, "the store's content " + content.str() + " is missing or damaged")
      .kind(ErrorKind::DamagedData)
      .remedy("run slipway gc --verify; what held it is then fetched or built again");
}

Fd ContentStore::open_object(const Digest& content, uint64_t size) {
  if (!has_object(content, size) && !is_supplied(content, size)) throw damaged(content);
  return Fd::open(directory_ / object_name(content), O_RDONLY);
}

std::string ContentStore::read_small(const Digest& content, uint64_t size) {
  if (size == 0) return {};
  std::optional<std::string> bytes = record_of(content);
  if (!bytes && is_supplied(content, size)) bytes = record_of(content);
  if (bytes && Digest::of(*bytes) == content) return std::move(*bytes);
  verify(content, size);
  throw damaged(content);
}

void ContentStore::read(const Digest& content, uint64_t size, uint64_t offset, std::span<char> buffer) {
  const size_t count = size < kLargeSize
                           ? read_small(content, size).copy(buffer.data(), buffer.size(), offset)
                           : open_object(content, size).read_at(buffer, offset);
  if (count != buffer.size()) throw damaged(content);
}

void ContentStore::read_each(const std::vector<Reading>& readings) {
  std::vector<std::string> keys;
  for (const Reading& one : readings) {
    if (one.size < kLargeSize) keys.emplace_back(one.content.bytes());
  }
  const std::vector<std::optional<std::string>> rows =
      keys.empty() ? std::vector<std::optional<std::string>>() : index_.get_all(RecordKind::Content, keys);
  auto next = rows.begin();
  for (const auto& [content, size, offset, buffer] : readings) {
    const std::optional<std::string>* row = size < kLargeSize ? &*next++ : nullptr;
    const bool is_sound = row != nullptr && *row && (*row)->size() == size && Digest::of(**row) == content;
    if (!is_sound || (*row)->copy(buffer.data(), buffer.size(), offset) != buffer.size())
      read(content, size, offset, buffer);
  }
}

void ContentStore::copy_to(const Digest& content, uint64_t size, const Fd& file) {
  if (size < kLargeSize) {
    file.write(read_small(content, size));
  } else {
    clone_file(open_object(content, size), file);
  }
}

std::string ContentStore::read_all(const Digest& content, uint64_t size) {
  std::string bytes(size, '\0');
  read(content, size, 0, bytes);
  if (size >= kLargeSize && Digest::of(bytes) != content && !verify(content, size)) throw damaged(content);
  return bytes;
}

Fd ContentStore::open_file(const Digest& content, uint64_t size) {
  if (size >= kLargeSize) return open_object(content, size);
  Fd file(::memfd_create("content", MFD_CLOEXEC), "a small file");
  file.write(read_all(content, size));
  return file;
}

std::unique_ptr<Reader> ContentStore::open(const Digest& content, uint64_t size) {
  if (size < kLargeSize) return std::make_unique<StringReader>(read_small(content, size));
  return std::make_unique<FileReader>(open_object(content, size));
}

}  // namespace slipway::store
