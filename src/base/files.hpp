#pragma once

// Whole files and directories of the host: reading, listing, copying, removing and atomic replacement.

#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"
#include "base/stream.hpp"
#include "base/units.hpp"

namespace slipway {

// Whether `path` is a regular file or a symlink to a regular file. Returns false if stat() fails.
bool is_file(const fs::path& path);

// Reads a whole file. A file larger than `limit` is an input error.
std::string read_file(const fs::path& path, size_t limit = 64 * kMiB);
// Creates or overwrites a file, which gets exactly `mode` whatever the umask. The write is not atomic.
void write_file(const fs::path& path, std::string_view data, mode_t mode = 0644);
// An anonymous file in memory that holds `data`, positioned at its start. `name` is for error messages.
Fd create_memory_file(std::string_view data, const std::string& name);

struct ListedEntry {
  std::string name;
  uint64_t inode = 0;
  unsigned char type = 0;  // a d_type of <dirent.h>; some file systems always report DT_UNKNOWN
};
// The entries of an open directory, without "." and "..", in no particular order.
std::vector<ListedEntry> list_entries(const Fd& directory);
// The names in an open directory, without "." and "..", in byte order.
std::vector<std::string> list_directory(const Fd& directory);
// Like list_directory(), but returns an empty list if the directory cannot be opened.
std::vector<std::string> list_directory_if_exists(const fs::path& directory);

// The bytes that a file or a directory tree occupies on disk. Hard links divide a file's size among them.
uint64_t disk_usage(const fs::path& path);
// The bytes that an unprivileged user can still write to the file system of `path`.
uint64_t free_space(const fs::path& path);

// Copies `from` into the empty file `to`. The files share blocks if the file system supports reflinks.
void clone_file(const Fd& from, const Fd& to);

// Removes a file or a directory tree of any depth, including read-only directories. Follows no symlink.
// The path may be absent, and another process may be removing the same tree.
// After a stop request, the function returns early and leaves the remaining files.
void remove_tree(const fs::path& path, const std::stop_token& stop = {});

// Creates a directory with mode 0700, and any missing parents with the default mode.
// An existing directory is left as it is.
void create_private_directory(const fs::path& path);

// Whether any process holds an flock() on `directory`.
bool is_locked(const fs::path& directory);

// A new directory with mode 0700 inside `parent`. The destructor removes the directory and its contents.
class TempDir {
 public:
  explicit TempDir(const fs::path& parent = fs::temp_directory_path());
  TempDir(TempDir&& other) noexcept;
  TempDir& operator=(TempDir&&) = delete;
  ~TempDir();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

enum class Durability {
  Deferred,  // the caller syncs the file system later, or can afford to lose the file
  Synced,    // the file and its name survive a power failure
};

// A file that appears under its final name either complete or not at all.
//
// Where the file system supports O_TMPFILE, the file has no name until commit(), so even a killed process
// leaves nothing behind. Elsewhere the file has a temporary name, which the destructor removes.
class AtomicFile final : public Writer {
 public:
  // `directory` must be on the same file system as the final path. The umask applies to `mode`.
  AtomicFile(const fs::path& directory, Durability durability, mode_t mode = 0666);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile() override;

  void write(std::string_view data) override;
  const Fd& fd() const { return file_; }
  // On NFS, sends the data to the server, which reports a full disk. Waits for no disk.
  void send_to_server() const;
  // Gives the file its final name, replacing any file at `path`.
  void commit(const fs::path& path);

 private:
  void move_to(const fs::path& path);

  Durability durability_;
  fs::path temporary_path_;
  bool has_temporary_name_ = false;
  Fd file_;
  uint64_t size_ = 0;
  uint64_t writeback_offset_ = 0;  // the kernel has been asked to write the bytes before this offset
};

// Replaces a file through an AtomicFile with Durability::Synced.
void write_file_atomically(const fs::path& path, std::string_view data, mode_t mode = 0666);

}  // namespace slipway
