// Writes and reads "pins", with which a process marks cached items as in use so that the garbage collector
// keeps them, and takes the lock that holds off new pins during a collection. A process's pin file is a
// sequence of pins, each a kind (a LEB128 number) and a key (a length-prefixed text).

#include "store/lease.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "store/encoding.hpp"

namespace slipway::store {
namespace {

// Returns no bytes if the directory or its pin file does not exist.
std::string read_pin_file(const fs::path& directory) {
  const fs::path path = directory / Lease::kFileName;
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    if (errno == ENOENT || errno == ENOTDIR) return {};
    throw os_error("open " + path.string());
  }
  constexpr size_t kNoLimit = SIZE_MAX / 2;
  return FileReader(Fd(descriptor, path)).read_all(kNoLimit, "pins");
}

}  // namespace

Lease::Lease(const fs::path& local, const fs::path& work_directory)
    : gc_lock_(Fd::open(local / "gc.lock", O_RDWR | O_CREAT, 0600)),
      pin_file_(Fd::open(work_directory / kFileName, O_WRONLY | O_CREAT | O_APPEND, 0600)) {}

void Lease::pin_all(RecordKind kind, const std::vector<std::string_view>& keys) {
  const std::lock_guard guard(mutex_);
  if (is_exclusive_) return;

  Encoder new_pins;
  for (const std::string_view key : keys) {
    if (kind != RecordKind::Content) {
      const bool is_new = pinned_.insert({kind, std::string(key)}).second;
      if (!is_new) continue;
    }
    new_pins.number(static_cast<uint64_t>(kind)).text(key);
  }
  const std::string& bytes = new_pins.bytes();
  if (bytes.empty()) return;

  gc_lock_.lock(LOCK_SH);
  const off_t old_size = ::lseek(pin_file_.get(), 0, SEEK_END);
  const ssize_t written = ::write(pin_file_.get(), bytes.data(), bytes.size());
  if (written == static_cast<ssize_t>(bytes.size())) {
    gc_lock_.lock(LOCK_UN);
    return;
  }

  // A short write means that the disk is full. Undo the write, since no pin after a partial pin
  // could be read.
  const int error_code = written < 0 ? errno : ENOSPC;
  if (::ftruncate(pin_file_.get(), old_size) == 0) {
    for (const std::string_view key : keys) pinned_.erase({kind, std::string(key)});
  }
  gc_lock_.lock(LOCK_UN);
  throw os_error("write " + pin_file_.name(), error_code);
}

void Lease::link_pins_into(const fs::path& directory) const {
  fs::create_hard_link(pin_file_.name(), directory / kFileName);
}

std::set<ItemId> Lease::pins() {
  const std::lock_guard guard(mutex_);
  return pinned_;
}

Lease::Exclusive::Exclusive(Lease& lease) : lease_(lease) {
  const std::lock_guard guard(lease_.mutex_);
  lease_.gc_lock_.lock(LOCK_EX);
  lease_.is_exclusive_ = true;
}

Lease::Exclusive::~Exclusive() {
  const std::lock_guard guard(lease_.mutex_);
  lease_.is_exclusive_ = false;
  ::flock(lease_.gc_lock_.get(), LOCK_UN);  // Fd::lock() may throw
}

std::vector<ItemId> read_pins(const fs::path& directory) {
  const std::string bytes = read_pin_file(directory);
  Decoder in(bytes);
  std::vector<ItemId> pins;
  try {
    while (!in.is_done()) {
      const auto kind = static_cast<RecordKind>(in.number());
      const std::string_view key = in.text();
      pins.push_back({kind, std::string(key)});
    }
  } catch (const Error&) {
    // A power cut has truncated the file. The pins before the cut still count.
  }
  return pins;
}

}  // namespace slipway::store
