#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"
#include "base/stream.hpp"
#include "base/units.hpp"

namespace slipway {

// Whether a regular file is there, following links. What cannot be looked at is none.
bool is_file(const fs::path& path);

// A whole file. One larger than `limit` is an input error.
std::string read_file(const fs::path& path, size_t limit = 64 * kMiB);
void write_file(const fs::path& path, std::string_view data, mode_t mode = 0644);

// The names in an open directory, sorted by byte.
std::vector<std::string> list_directory(const Fd& directory);

// The same by path; none if it is absent.
std::vector<std::string> names_in(const fs::path& directory);

// What a file or directory takes on the disk, and what is free on its file system.
uint64_t disk_usage(const fs::path& path);
uint64_t free_space(const fs::path& path);

// Fills the empty file `to` from `from`, sharing blocks where the file system can.
void clone_file(const Fd& from, const Fd& to);

// Removes a file or directory, whatever its modes and depth, following no link. Absent is fine, and so is
// another process at the same work. When told to stop, it leaves the rest.
void remove_tree(const fs::path& path, const std::stop_token& stop = {});

// Creates a directory and its parents. The directory itself, if new, is for its owner alone.
void create_private_directory(const fs::path& path);

// A new private directory in `parent`, removed with all that it holds.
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
  Deferred,  // the caller flushes the file system later, or can afford the loss
  Synced,    // the file and its name survive a power cut
};

// A file that appears under its name whole or not at all. Until `commit` it has no name where the file
// system allows that, so even a killed process leaves nothing.
class AtomicFile final : public Writer {
 public:
  // `directory` must be on the file system of the final path. `mode` passes through the umask.
  AtomicFile(const fs::path& directory, Durability durability, mode_t mode = 0666);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile() override;

  void write(std::string_view data) override;
  const Fd& fd() const { return file_; }
  // Replaces whatever file is at `path`.
  void commit(const fs::path& path);

 private:
  Durability durability_;
  fs::path temporary_;
  bool named_ = false;
  Fd file_;
  uint64_t written_ = 0;
  uint64_t flushing_ = 0;
};

void write_file_atomically(const fs::path& path, std::string_view data, mode_t mode = 0666);

// Whether a process holds a lock on it.
bool is_locked(const fs::path& directory);

}  // namespace slipway
