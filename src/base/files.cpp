#include "base/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/interrupt.hpp"

namespace slipway {
namespace {

fs::path directory_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

// Removes a file or an empty directory. False means that it is a directory with something in it.
bool remove_entry(const Fd& parent, const std::string& name) {
  if (::unlinkat(parent.get(), name.c_str(), 0) == 0 || errno == ENOENT) return true;
  if (errno == EISDIR && (::unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR) == 0 || errno == ENOENT))
    return true;
  if (errno == ENOTEMPTY || errno == EEXIST) return false;
  throw os_error("remove " + parent.name() + "/" + name);
}

}  // namespace

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::string read_file(const fs::path& path, size_t limit) {
  return FileReader(path).read_all(limit, path.string());
}

void write_file(const fs::path& path, std::string_view data, mode_t mode) {
  const Fd file = Fd::open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
  if (::fchmod(file.get(), mode) != 0) throw os_error("set the mode of " + path.string());
  file.write(data);
}

std::vector<std::string> list_directory(const Fd& directory) {
  std::vector<std::string> names;
  alignas(dirent64) std::array<char, 32 * kKiB> buffer;
  ::lseek(directory.get(), 0, SEEK_SET);
  while (const ssize_t size = ::getdents64(directory.get(), buffer.data(), buffer.size())) {
    if (size < 0 && errno == ENOENT) break;  // it was removed since it was opened
    if (size < 0) throw os_error("list " + directory.name());
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      const std::string_view name = static_cast<const char*>(entry->d_name);
      if (name != "." && name != "..") names.emplace_back(name);
      at += entry->d_reclen;
    }
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> names_in(const fs::path& directory) {
  const Fd open(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), directory);
  return open ? list_directory(open) : std::vector<std::string>();
}

uint64_t disk_usage(const fs::path& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) return 0;
  uint64_t bytes = static_cast<uint64_t>(status.st_blocks) * 512;
  if (!S_ISDIR(status.st_mode)) return bytes / std::max<uint64_t>(1, status.st_nlink);
  for (const std::string& name : names_in(path)) bytes += disk_usage(path / name);
  return bytes;
}

uint64_t free_space(const fs::path& path) {
  std::error_code ignored;
  return fs::space(path, ignored).available;
}

void clone_file(const Fd& from, const Fd& to) {
  if (::ioctl(to.get(), FICLONE, from.get()) == 0) return;
  off64_t offset = 0;
  for (ssize_t count = 0;
       (count = ::copy_file_range(from.get(), &offset, to.get(), nullptr, 64 * kMiB, 0)) >= 0;) {
    if (count == 0) return;
    throw_if_interrupted();
  }
  // The kernel copies only within a file system. A real fault shows again below.
  std::vector<char> buffer(256 * kKiB);
  while (const size_t count = from.read_at(buffer, offset)) {
    throw_if_interrupted();
    to.write({buffer.data(), count});
    offset += static_cast<off64_t>(count);
  }
}

void remove_tree(const fs::path& path, const std::stop_token& stop) {
  if (::access(directory_of(path).c_str(), F_OK) != 0) return;
  // One descriptor and no recursion, since a step can nest directories as deep as it likes.
  Fd directory = Fd::open(directory_of(path), O_PATH | O_DIRECTORY);
  const auto enter = [&](const std::string& name) {
    const int descriptor =
        ::openat(directory.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0 && errno == ENOENT && name != "..") return false;
    if (descriptor < 0) throw os_error("remove " + path.string());
    directory = Fd(descriptor, path.string() + "/...");
    return true;
  };
  std::vector<std::vector<std::string>> pending{{path.filename().string()}};
  while ((pending.size() > 1 || !pending.back().empty()) && !stop.stop_requested()) {
    if (pending.back().empty()) {
      pending.pop_back();
      if (pending.size() > 1) enter("..");
      if (pending.size() == 1) directory = Fd::open(directory_of(path), O_PATH | O_DIRECTORY);
    } else if (const std::string& name = pending.back().back(); remove_entry(directory, name)) {
      pending.back().pop_back();
    } else {
      ::fchmodat(directory.get(), name.c_str(), S_IRWXU, 0);
      if (enter(name)) pending.push_back(list_directory(directory));
    }
  }
}

void create_private_directory(const fs::path& path) {
  if (::mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST) return;
  if (errno == ENOENT) {
    std::error_code failure;
    fs::create_directories(directory_of(path), failure);
    if (failure) throw os_error("create " + directory_of(path).string(), failure.value());
    if (::mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST) return;
  }
  throw os_error("create " + path.string());
}

TempDir::TempDir(const fs::path& parent) : path_(parent / (".slipway-" + random_hex(8))) {
  if (::mkdir(path_.c_str(), S_IRWXU) != 0) throw os_error("create a directory in " + parent.string());
}

TempDir::TempDir(TempDir&& other) noexcept : path_(std::exchange(other.path_, {})) {}

TempDir::~TempDir() {
  try {
    if (!path_.empty()) remove_tree(path_);
  } catch (const std::exception&) {
    // The work itself is done or has its own error; a store sweeps its leftovers when it is next opened.
  }
}

AtomicFile::AtomicFile(const fs::path& directory, Durability durability, mode_t mode)
    : durability_(durability), temporary_(directory / (".slipway-" + random_hex(8))) {
  int descriptor = ::open(directory.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
  if (descriptor < 0) {
    descriptor = ::open(temporary_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0) throw os_error("create a file in " + directory.string());
    named_ = true;
  }
  file_ = Fd(descriptor, "a file in " + directory.string());
}

AtomicFile::~AtomicFile() {
  if (named_) ::unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view data) {
  file_.write(data);
  written_ += data.size();
  // Start the disk early, so that the flush at the end finds little to do.
  if (written_ - flushing_ >= 16 * kMiB) {
    ::sync_file_range(file_.get(), static_cast<off_t>(flushing_), 0, SYNC_FILE_RANGE_WRITE);
    flushing_ = written_;
  }
}

void AtomicFile::commit(const fs::path& path) {
  if (durability_ == Durability::Synced) file_.sync();
  const std::string self = file_.path();
  const auto link_as = [&](const fs::path& name) {
    return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
  };
  if (named_ || !link_as(path)) {
    if (!named_) named_ = errno == EEXIST && link_as(temporary_);
    if (!named_ || ::rename(temporary_.c_str(), path.c_str()) != 0) throw os_error("create " + path.string());
    named_ = false;
  }
  if (durability_ == Durability::Synced) Fd::open(directory_of(path), O_RDONLY | O_DIRECTORY).sync();
}

void write_file_atomically(const fs::path& path, std::string_view data, mode_t mode) {
  AtomicFile file(directory_of(path), Durability::Synced, mode);
  file.write(data);
  file.commit(path);
}

bool is_locked(const fs::path& directory) {
  const Fd open(::open(directory.c_str(), O_RDONLY | O_CLOEXEC), directory);
  return open && !open.try_lock(LOCK_EX);
}

}  // namespace slipway
