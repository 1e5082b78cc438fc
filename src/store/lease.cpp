#include "store/lease.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "store/encoding.hpp"

namespace slipway::store {

Lease::Lease(const fs::path& local, const fs::path& own_directory)
    : lock_(Fd::open(local / "gc.lock", O_RDWR | O_CREAT, 0600)),
      file_(Fd::open(own_directory / kFileName, O_WRONLY | O_CREAT | O_APPEND, 0600)) {}

void Lease::pin_all(RecordKind kind, const std::vector<std::string_view>& keys) {
  const std::lock_guard guard(mutex_);
  Encoder added;
  for (const std::string_view key : is_exclusive_ ? std::vector<std::string_view>() : keys) {
    if (kind == RecordKind::Content || pinned_.emplace(kind, key).second)
      added.number(static_cast<uint64_t>(kind)).text(key);
  }
  if (added.bytes().empty()) return;
  lock_.lock(LOCK_SH);
  const off_t end = ::lseek(file_.get(), 0, SEEK_END);
  const ssize_t written = ::write(file_.get(), added.bytes().data(), added.bytes().size());
  const int code = written < 0 ? errno : ENOSPC;
  // Half a pin would hide those after it.
  const bool failed = written != static_cast<ssize_t>(added.bytes().size());
  if (failed && ::ftruncate(file_.get(), end) == 0) {
    for (const std::string_view key : keys) pinned_.erase({kind, std::string(key)});
  }
  lock_.lock(LOCK_UN);
  if (failed) throw os_error("write " + file_.name(), code);
}

void Lease::lend_to(const fs::path& directory) const {
  fs::create_hard_link(file_.name(), directory / kFileName);
}

std::set<ItemId> Lease::pins() {
  const std::lock_guard guard(mutex_);
  return pinned_;
}

Lease::Exclusive::Exclusive(Lease& lease) : lease_(lease) {
  const std::lock_guard guard(lease.mutex_);
  lease.lock_.lock(LOCK_EX);
  lease.is_exclusive_ = true;
}

Lease::Exclusive::~Exclusive() {
  const std::lock_guard guard(lease_.mutex_);
  lease_.is_exclusive_ = false;
  ::flock(lease_.lock_.get(), LOCK_UN);
}

std::vector<ItemId> read_pins(const fs::path& directory) {
  Fd file(::open((directory / Lease::kFileName).c_str(), O_RDONLY | O_CLOEXEC), directory / Lease::kFileName);
  if (!file && errno != ENOENT && errno != ENOTDIR) throw os_error("open " + file.name());
  const std::string bytes = file ? FileReader(std::move(file)).read_all(SIZE_MAX / 2, "pins") : "";
  std::vector<ItemId> pins;
  try {
    for (Decoder in(bytes); !in.is_done();) {
      const auto kind = static_cast<RecordKind>(in.number());
      pins.emplace_back(kind, in.text());
    }
  } catch (const Error&) {
    // A power cut took its end.
  }
  return pins;
}

}  // namespace slipway::store
