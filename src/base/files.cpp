// Reads, lists, copies and removes files and directory trees on the host. Also implements temporary
// directories, and files that get their final name only when they are complete.

#include "base/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <functional>
#include <utility>

#include "base/error.hpp"
#include "base/interrupt.hpp"

namespace slipway {
namespace {

// The unit of st_blocks, whatever the block size of the file system.
constexpr uint64_t kStatBlockSize = 512;
// The bytes that one copy_file_range() call copies. Interruption is checked between calls.
constexpr size_t kKernelCopySize = 64 * kMiB;
// An AtomicFile starts writeback after this many new bytes, so that the final fsync() has little left to do.
constexpr uint64_t kWritebackInterval = 16 * kMiB;

fs::path directory_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

fs::path temporary_path_in(const fs::path& directory) { return directory / (".slipway-" + random_hex(8)); }

// Returns true if the directory was created or already exists. Otherwise errno holds the cause.
bool try_create_private_directory(const fs::path& path) {
  return ::mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST;
}

// Gives an open file a name. Returns false and sets errno on failure.
bool link_open_file(const Fd& file, const fs::path& path) {
  return ::linkat(AT_FDCWD, file.path().c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

// Leaves out "." and "..".
void for_each_dirent(const Fd& directory, const std::function<void(const dirent64&)>& visit) {
  alignas(dirent64) std::array<char, 32 * kKiB> buffer;
  ::lseek(directory.get(), 0, SEEK_SET);

  // Each call fills the buffer with records of variable length, and returns 0 at the end.
  while (const ssize_t size = ::getdents64(directory.get(), buffer.data(), buffer.size())) {
    if (size < 0 && errno == ENOENT) break;  // the directory was removed after it was opened
    if (size < 0) throw os_error("list " + directory.name());
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + offset);
      const std::string_view name = static_cast<const char*>(entry->d_name);
      if (name != "." && name != "..") visit(*entry);
      offset += entry->d_reclen;
    }
  }
}

// Removes a file or an empty directory. Returns false if `name` is a directory that still has entries.
bool try_remove_entry(const Fd& parent, const std::string& name) {
  int result = ::unlinkat(parent.get(), name.c_str(), 0);
  if (result != 0 && errno == EISDIR) result = ::unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR);

  if (result == 0 || errno == ENOENT) return true;
  if (errno == ENOTEMPTY || errno == EEXIST) return false;
  throw os_error("remove " + parent.name() + "/" + name);
}

// The last name is removed first. Removing files in the order of their inodes touches fewer disk blocks at a
// time.
std::vector<std::string> names_by_descending_inode(const Fd& directory) {
  std::vector<ListedEntry> entries = list_entries(directory);
  std::ranges::sort(entries, std::greater(), &ListedEntry::inode);
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (ListedEntry& entry : entries) names.push_back(std::move(entry.name));
  return names;
}

// A build step can nest directories deeper than PATH_MAX, the call stack or the descriptor limit allow.
// So this class does not recurse. It holds a single descriptor, which moves down by name and up by "..".
class TreeRemover {
 public:
  explicit TreeRemover(const fs::path& root) : root_(root), directory_(open_parent_of_root()) {
    pending_names_.push_back({root.filename().string()});
  }

  void run(const std::stop_token& stop) {
    while (!is_finished() && !stop.stop_requested()) {
      std::vector<std::string>& names = pending_names_.back();
      if (names.empty()) {
        ascend();
      } else if (try_remove_entry(directory_, names.back())) {
        names.pop_back();
      } else {
        // The name stays pending, so the directory is removed once it has been emptied.
        descend(names.back());
      }
    }
  }

 private:
  bool is_finished() const { return pending_names_.size() == 1 && pending_names_.back().empty(); }

  Fd open_parent_of_root() const { return Fd::open(directory_of(root_), O_PATH | O_DIRECTORY); }

  // Returns false if another process has already removed the subdirectory.
  bool change_directory(const std::string& name) {
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    const int descriptor = ::openat(directory_.get(), name.c_str(), flags);
    if (descriptor < 0 && errno == ENOENT && name != "..") return false;
    if (descriptor < 0) throw os_error("remove " + root_.string());
    directory_ = Fd(descriptor, root_.string() + "/...");
    return true;
  }

  void descend(const std::string& name) {
    // The directory's mode may forbid listing or changing its entries.
    ::fchmodat(directory_.get(), name.c_str(), S_IRWXU, 0);
    if (change_directory(name)) pending_names_.push_back(names_by_descending_inode(directory_));
  }

  void ascend() {
    pending_names_.pop_back();
    if (pending_names_.size() == 1) {
      directory_ = open_parent_of_root();
    } else {
      change_directory("..");
    }
  }

  const fs::path& root_;
  Fd directory_;
  // The entries still to be removed, for each directory from the root's parent down to `directory_`.
  std::vector<std::vector<std::string>> pending_names_;
};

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

Fd create_memory_file(std::string_view data, const std::string& name) {
  Fd file(::memfd_create("input", MFD_CLOEXEC), name);
  if (!file) throw os_error("create " + name);
  file.write(data);
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

std::vector<ListedEntry> list_entries(const Fd& directory) {
  std::vector<ListedEntry> entries;
  for_each_dirent(directory, [&](const dirent64& entry) {
    entries.push_back({.name = entry.d_name, .inode = entry.d_ino, .type = entry.d_type});
  });
  return entries;
}

std::vector<std::string> list_directory(const Fd& directory) {
  std::vector<std::string> names;
  for_each_dirent(directory, [&](const dirent64& entry) { names.emplace_back(entry.d_name); });
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> list_directory_if_exists(const fs::path& directory) {
  const Fd opened(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), directory);
  if (!opened) return {};
  return list_directory(opened);
}

uint64_t disk_usage(const fs::path& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) return 0;

  uint64_t bytes = static_cast<uint64_t>(status.st_blocks) * kStatBlockSize;
  if (!S_ISDIR(status.st_mode)) return bytes / std::max<uint64_t>(1, status.st_nlink);
  for (const std::string& name : list_directory_if_exists(path)) bytes += disk_usage(path / name);
  return bytes;
}

uint64_t free_space(const fs::path& path) {
  std::error_code ignored;
  return fs::space(path, ignored).available;
}

void clone_file(const Fd& from, const Fd& to) {
  // A reflink copies no data at all.
  if (::ioctl(to.get(), FICLONE, from.get()) == 0) return;

  // The next best copy stays inside the kernel, but works only within one file system.
  off64_t offset = 0;
  while (true) {
    const ssize_t count = ::copy_file_range(from.get(), &offset, to.get(), nullptr, kKernelCopySize, 0);
    if (count == 0) return;
    if (count < 0) break;
    throw_if_interrupted();
  }

  // Copy the remainder through a buffer. A real I/O error recurs here and is reported.
  std::vector<char> buffer(256 * kKiB);
  while (const size_t count = from.read_at(buffer, offset)) {
    throw_if_interrupted();
    to.write({buffer.data(), count});
    offset += static_cast<off64_t>(count);
  }
}

void remove_tree(const fs::path& path, const std::stop_token& stop) {
  const bool parent_exists = ::access(directory_of(path).c_str(), F_OK) == 0;
  if (parent_exists) TreeRemover(path).run(stop);
}

void create_private_directory(const fs::path& path) {
  if (try_create_private_directory(path)) return;
  if (errno != ENOENT) throw os_error("create " + path.string());

  const fs::path parent = directory_of(path);
  std::error_code failure;
  fs::create_directories(parent, failure);
  if (failure) throw os_error("create " + parent.string(), failure.value());
  if (!try_create_private_directory(path)) throw os_error("create " + path.string());
}

bool is_locked(const fs::path& directory) {
  const Fd opened(::open(directory.c_str(), O_RDONLY | O_CLOEXEC), directory);
  return opened && !opened.try_lock(LOCK_EX);
}

TempDir::TempDir(const fs::path& parent) : path_(temporary_path_in(parent)) {
  if (::mkdir(path_.c_str(), S_IRWXU) != 0) throw os_error("create a directory in " + parent.string());
}

TempDir::TempDir(TempDir&& other) noexcept : path_(std::exchange(other.path_, {})) {}

TempDir::~TempDir() {
  try {
    if (!path_.empty()) remove_tree(path_);
  } catch (const std::exception&) {
    // A failed cleanup must not hide the result or the error of the real work.
    // Leftovers inside the store, Slipway's cache directory, are removed when the store is next opened.
  }
}

AtomicFile::AtomicFile(const fs::path& directory, Durability durability, mode_t mode)
    : durability_(durability), temporary_path_(temporary_path_in(directory)) {
  int descriptor = ::open(directory.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
  if (descriptor < 0) {
    descriptor = ::open(temporary_path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0) throw os_error("create a file in " + directory.string());
    has_temporary_name_ = true;
  }
  file_ = Fd(descriptor, "a file in " + directory.string());
}

AtomicFile::~AtomicFile() {
  if (has_temporary_name_) ::unlink(temporary_path_.c_str());
}

void AtomicFile::write(std::string_view data) {
  file_.write(data);
  size_ += data.size();
  if (size_ - writeback_offset_ >= kWritebackInterval) {
    ::sync_file_range(file_.get(), static_cast<off_t>(writeback_offset_), 0, SYNC_FILE_RANGE_WRITE);
    writeback_offset_ = size_;
  }
}

// An NFS client sends a file's data whenever a descriptor of the file is closed.
void AtomicFile::send_to_server() const {
  if (::close(::fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)) != 0) throw os_error("write " + file_.name());
}

void AtomicFile::commit(const fs::path& path) {
  if (durability_ == Durability::Synced) file_.sync();
  move_to(path);
  // The new name is durable only after its directory has been synced too.
  if (durability_ == Durability::Synced) Fd::open(directory_of(path), O_RDONLY | O_DIRECTORY).sync();
}

void AtomicFile::move_to(const fs::path& path) {
  if (!has_temporary_name_) {
    if (link_open_file(file_, path)) return;
    // Only rename() can replace an existing file, and rename() needs a name to start from.
    if (errno != EEXIST || !link_open_file(file_, temporary_path_)) throw os_error("create " + path.string());
    has_temporary_name_ = true;
  }
  if (::rename(temporary_path_.c_str(), path.c_str()) != 0) throw os_error("create " + path.string());
  has_temporary_name_ = false;
}

void write_file_atomically(const fs::path& path, std::string_view data, mode_t mode) {
  AtomicFile file(directory_of(path), Durability::Synced, mode);
  file.write(data);
  file.commit(path);
}

}  // namespace slipway
