// Wraps the system calls on a file descriptor, so that a failure throws an Error that names the file.

#include "base/fd.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include "base/error.hpp"

namespace slipway {

Fd::Fd(Fd&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

Fd& Fd::operator=(Fd&& other) noexcept {
  if (this != &other) {
    close();
    descriptor_ = std::exchange(other.descriptor_, -1);
    name_ = std::move(other.name_);
  }
  return *this;
}

Fd Fd::open(const fs::path& path, int flags, mode_t mode) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, mode);
  if (descriptor < 0) throw os_error("open " + path.string());
  return {descriptor, path.string()};
}

Fd Fd::duplicate(int descriptor, std::string name) {
  // If a standard stream is closed, the copy must not take its number.
  const int lowest_number = STDERR_FILENO + 1;
  const int copy = ::fcntl(descriptor, F_DUPFD_CLOEXEC, lowest_number);
  if (copy < 0) throw os_error("use " + name);
  return {copy, std::move(name)};
}

Fd Fd::open_at(const std::string& name, int flags, mode_t mode) const {
  std::string path = name_ + "/" + name;
  const int descriptor = ::openat(descriptor_, name.c_str(), flags | O_CLOEXEC, mode);
  if (descriptor < 0) throw os_error("open " + path);
  return {descriptor, std::move(path)};
}

void Fd::close() {
  if (descriptor_ < 0) return;
  ::close(descriptor_);
  descriptor_ = -1;
}

// TEMP_FAILURE_RETRY repeats a system call that a signal interrupted with EINTR.
size_t Fd::read(std::span<char> buffer) const {
  const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor_, buffer.data(), buffer.size()));
  if (count < 0) throw os_error("read " + name_);
  return count;
}

size_t Fd::read_at(std::span<char> buffer, uint64_t offset) const {
  size_t filled = 0;
  while (filled < buffer.size()) {
    const std::span<char> unfilled = buffer.subspan(filled);
    const auto position = static_cast<off_t>(offset + filled);
    const ssize_t count =
        TEMP_FAILURE_RETRY(::pread(descriptor_, unfilled.data(), unfilled.size(), position));
    if (count < 0) throw os_error("read " + name_);
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

void Fd::write(std::string_view data) const {
  while (!data.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, data.data(), data.size()));
    if (count < 0) throw os_error("write " + name_);
    data.remove_prefix(count);
  }
}

struct stat Fd::status() const {
  struct stat result {};
  if (::fstat(descriptor_, &result) != 0) throw os_error("examine " + name_);
  return result;
}

void Fd::sync() const {
  if (::fsync(descriptor_) != 0) throw os_error("flush " + name_);
}

void Fd::lock(int operation) const {
  if (TEMP_FAILURE_RETRY(::flock(descriptor_, operation)) != 0) throw os_error("lock " + name_);
}

bool Fd::try_lock(int operation) const {
  if (::flock(descriptor_, operation | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) throw os_error("lock " + name_);
  return false;
}

Pipe Pipe::create() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw os_error("create a pipe");
  return {.read = Fd(ends[0], "a pipe"), .write = Fd(ends[1], "a pipe")};
}

}  // namespace slipway
