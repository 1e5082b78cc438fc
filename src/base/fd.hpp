#pragma once

#include <sys/file.h>
#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace slipway {

namespace fs = std::filesystem;

// An owned file descriptor, closed on exec. Failures throw, naming the file.
class Fd {
 public:
  Fd() = default;
  Fd(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  Fd(Fd&& other) noexcept;
  Fd& operator=(Fd&& other) noexcept;
  ~Fd() { close(); }

  static Fd open(const fs::path& path, int flags, mode_t mode = 0);
  // A second descriptor for something that the caller does not own, such as standard input.
  static Fd duplicate(int descriptor, std::string name);
  Fd open_at(const std::string& name, int flags, mode_t mode = 0) const;

  explicit operator bool() const { return descriptor_ >= 0; }
  int get() const { return descriptor_; }
  const std::string& name() const { return name_; }
  // A path that leads to this very file, for calls that take no descriptor of O_PATH.
  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }
  void close();

  size_t read(std::span<char> buffer) const;                      // 0 at the end
  size_t read_at(std::span<char> buffer, uint64_t offset) const;  // short only at the end
  void write(std::string_view data) const;
  struct stat status() const;
  void sync() const;
  // flock, with LOCK_SH, LOCK_EX or LOCK_UN. The second is false where the first would wait.
  void lock(int kind) const;
  bool try_lock(int kind) const;

 private:
  int descriptor_ = -1;
  std::string name_;
};

struct Pipe {
  Fd read;
  Fd write;
  static Pipe create();
};

}  // namespace slipway
