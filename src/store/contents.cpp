#include "store/contents.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"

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

Error damaged(const fs::path& folder, const Digest& content) {
  return Error(Fault::Host, "the store has lost the content " + content.str())
      .remedy("remove " + folder.parent_path().string() + "; images stay, and steps will run again");
}

}  // namespace

Contents::Contents(fs::path folder, Index& index) : folder_(std::move(folder)), index_(index) {
  create_private_folder(folder_);
  create_private_folder(folder_ / kObjects);
}

std::string Contents::object_name(const Digest& content) {
  return std::string(kObjects) + "/" + content.hex().insert(2, "/");
}

fs::path Contents::new_object_path(const Digest& content) const {
  fs::path path = folder_ / object_name(content);
  create_private_folder(path.parent_path());
  return path;
}

Digest Contents::add(Reader& data, uint64_t size) {
  ExactReader exact(data, size);
  if (size < kLargeSize) {
    std::string bytes(size, '\0');
    exact.fill(bytes);
    return add(bytes);
  }
  AtomicFile file(folder_ / kObjects, Durability::Deferred, 0400);
  HashingReader hashed(exact);
  copy(hashed, file);
  const Digest content = hashed.finish();
  if (!has(content, size)) {
    file.commit(new_object_path(content));
    remember(content, {});
  }
  return content;
}

Digest Contents::add(std::string_view data) {
  const Digest content = Digest::of(data);
  if (data.size() < kLargeSize) {
    if (!data.empty()) remember(content, std::string(data));
  } else if (!has(content, data.size())) {
    AtomicFile file(folder_ / kObjects, Durability::Deferred, 0400);
    file.write(data);
    file.commit(new_object_path(content));
    remember(content, {});
  }
  return content;
}

Digest Contents::adopt(const fs::path& file, uint64_t size) {
  if (size == 0) return {};
  FileReader reader(Fd::open(file, O_RDONLY | O_NOFOLLOW));
  if (size < kLargeSize) return add(reader, size);
  const Digest content = HashingReader(reader).finish();
  if (has(content, size)) return content;
  if (::chown(file.c_str(), ::geteuid(), ::getegid()) != 0 || ::chmod(file.c_str(), 0400) != 0 ||
      ::rename(file.c_str(), new_object_path(content).c_str()) != 0) {
    throw os_error("move " + file.string() + " into the store");
  }
  remember(content, {});
  return content;
}

void Contents::remember(const Digest& content, std::string bytes) {
  const std::lock_guard lock(mutex_);
  pending_bytes_ += Digest::kSize + bytes.size();
  pending_.emplace(content, std::move(bytes));
  if (pending_bytes_ >= 8 * kMiB) flush_locked();
}

void Contents::flush() {
  const std::lock_guard lock(mutex_);
  flush_locked();
}

void Contents::flush_locked() {
  std::vector<Index::Record> records;
  records.reserve(pending_.size());
  for (const auto& [content, bytes] : pending_) records.push_back({std::string(content.bytes()), bytes});
  index_.put_all(Kind::Content, records);
  pending_.clear();
  pending_bytes_ = 0;
}

bool Contents::has(const Digest& content, uint64_t size) {
  if (size == 0) return true;
  if (struct stat status{};
      size >= kLargeSize && (::stat((folder_ / object_name(content)).c_str(), &status) != 0 ||
                             static_cast<uint64_t>(status.st_size) != size)) {
    return false;
  }
  const std::lock_guard lock(mutex_);
  return pending_.contains(content) || index_.has(Kind::Content, content.bytes());
}

Fd Contents::open_object(const Digest& content, uint64_t size) {
  const fs::path path = folder_ / object_name(content);
  if (::access(path.c_str(), F_OK) != 0) throw damaged(folder_, content);
  Fd file = Fd::open(path, O_RDONLY);
  if (static_cast<uint64_t>(file.status().st_size) != size) throw damaged(folder_, content);
  return file;
}

std::string Contents::read_small(const Digest& content, uint64_t size) {
  if (size == 0) return {};
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = pending_.find(content); found != pending_.end()) return found->second;
  }
  std::optional<std::string> bytes = index_.get(Kind::Content, content.bytes());
  if (!bytes || bytes->size() != size) throw damaged(folder_, content);
  return std::move(*bytes);
}

void Contents::read(const Digest& content, uint64_t size, uint64_t offset, std::span<char> buffer) {
  const size_t count = size < kLargeSize
                           ? read_small(content, size).copy(buffer.data(), buffer.size(), offset)
                           : open_object(content, size).read_at(buffer, offset);
  if (count != buffer.size()) throw damaged(folder_, content);
}

void Contents::copy_to(const Digest& content, uint64_t size, const Fd& file) {
  if (size < kLargeSize) {
    file.write(read_small(content, size));
  } else {
    clone_file(open_object(content, size), file);
  }
}

std::string Contents::read_all(const Digest& content, uint64_t size) {
  std::string bytes(size, '\0');
  read(content, size, 0, bytes);
  if (Digest::of(bytes) != content) throw damaged(folder_, content);
  return bytes;
}

Fd Contents::open_file(const Digest& content, uint64_t size) {
  if (size >= kLargeSize) return open_object(content, size);
  Fd file(::memfd_create("content", MFD_CLOEXEC), "a small file");
  file.write(read_all(content, size));
  return file;
}

std::unique_ptr<Reader> Contents::open(const Digest& content, uint64_t size) {
  if (size < kLargeSize) return std::make_unique<StringReader>(read_small(content, size));
  return std::make_unique<FileReader>(open_object(content, size));
}

}  // namespace slipway::store
