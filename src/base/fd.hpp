#pragma once

// An RAII wrapper for a file descriptor, with the common system calls as its member functions.

#include <sys/file.h>
#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace slipway {

namespace fs = std::filesystem;

// Owns a file descriptor, and closes it on destruction.
// The descriptors that this class opens have O_CLOEXEC. A failed call throws an Error that names the file.
class Fd {
 public:
  Fd() = default;
  // Takes ownership of `descriptor`, which may be -1. `name` is used only in error messages.
  Fd(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  Fd(Fd&& other) noexcept;
  Fd& operator=(Fd&& other) noexcept;
  ~Fd() { close(); }

  static Fd open(const fs::path& path, int flags, mode_t mode = 0);
  // Duplicates a descriptor that the caller does not own, such as standard input.
  static Fd duplicate(int descriptor, std::string name);
  // Opens `name` relative to this directory.
  Fd open_at(const std::string& name, int flags, mode_t mode = 0) const;
  void close();

  explicit operator bool() const { return descriptor_ >= 0; }
  int get() const { return descriptor_; }
  const std::string& name() const { return name_; }
  // A path to the open file, even if the file was renamed or has no name.
  // Use the path with system calls that reject an O_PATH descriptor.
  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

  // Returns the number of bytes read, which is 0 at the end of the file.
  size_t read(std::span<char> buffer) const;
  // Fills the whole buffer unless the file ends first. Does not move the file offset.
  size_t read_at(std::span<char> buffer, uint64_t offset) const;
  // Writes all of `data`.
  void write(std::string_view data) const;

  struct stat status() const;
  void sync() const;

  // Calls flock(). `operation` is LOCK_SH, LOCK_EX or LOCK_UN.
  void lock(int operation) const;
  // Like lock(), but returns false instead of waiting.
  bool try_lock(int operation) const;

 private:
  int descriptor_ = -1;
  std::string name_;
};

// The two ends of a pipe.
struct Pipe {
  Fd read;
  Fd write;

  static Pipe create();
};

}  // namespace slipway
