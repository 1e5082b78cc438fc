// Writes and reads "pins", with which a process marks cached items as in use so that the garbage collector
// keeps them, and takes the lock that holds off new pins during a collection. A process's pin file is a
// sequence of pins, each a kind (a LEB128 number) and a key (a length-prefixed text).

#include "store/lease.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <thread>
#include <utility>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/stopwatch.hpp"
#include "store/open_if_exists.hpp"

namespace slipway::store {
namespace {

// A blocking flock would not notice Ctrl-C, so a waiting process polls at this interval.
constexpr std::chrono::milliseconds kGcLockPollInterval{2};
// A shorter wait for a collection is not worth a message.
constexpr double kSecondsBeforeWaitNotice = 1;

// Returns no bytes if the directory or its pin file does not exist.
std::string read_pin_file(const fs::path& directory) {
  std::optional<Fd> file = open_if_exists(directory / Lease::kFileName);
  if (!file) return {};
  constexpr size_t kNoLimit = SIZE_MAX / 2;
  return FileReader(std::move(*file)).read_all(kNoLimit, "pins");
}

}  // namespace

Lease::Lease(const fs::path& local, const fs::path& work_directory)
    : gc_lock_(Fd::open(local / "gc.lock", O_RDWR | O_CREAT, 0600)),
      pin_file_(Fd::open(work_directory / kFileName, O_WRONLY | O_CREAT | O_APPEND, 0600)) {}

void Lease::set_wait_notice(std::function<void()> notice) {
  const std::lock_guard guard(mutex_);
  wait_notice_ = std::move(notice);
}

// The caller must hold `mutex_`.
void Lease::lock_gc_file(int operation) {
  const Stopwatch waited;
  bool has_given_notice = false;
  while (!gc_lock_.try_lock(operation)) {
    throw_if_interrupted();
    if (wait_notice_ && !has_given_notice && waited.seconds() >= kSecondsBeforeWaitNotice) {
      wait_notice_();
      has_given_notice = true;
    }
    std::this_thread::sleep_for(kGcLockPollInterval);
  }
}

void Lease::pin_all(RecordKind kind, const std::vector<std::string_view>& keys) {
  const std::lock_guard guard(mutex_);
  if (is_suspended_) return;

  const bool is_remembered = kind != RecordKind::Content;
  Encoder new_pins;
  for (const std::string_view key : keys) {
    if (is_remembered && pinned_.contains({kind, std::string(key)})) continue;
    new_pins.number(static_cast<uint64_t>(kind)).text(key);
  }
  if (new_pins.bytes().empty()) return;

  append_to_pin_file(new_pins.bytes());
  if (!is_remembered) return;
  for (const std::string_view key : keys) pinned_.insert({kind, std::string(key)});
}

void Lease::append_to_pin_file(std::string_view bytes) {
  lock_gc_file(LOCK_SH);
  const off_t old_size = ::lseek(pin_file_.get(), 0, SEEK_END);
  const ssize_t written = ::write(pin_file_.get(), bytes.data(), bytes.size());
  if (written == static_cast<ssize_t>(bytes.size())) {
    gc_lock_.lock(LOCK_UN);
    return;
  }

  // A short write means that the disk is full. Undo the write, since no pin after a partial pin
  // could be read.
  int error_code = written < 0 ? errno : ENOSPC;
  if (::ftruncate(pin_file_.get(), old_size) != 0) error_code = errno;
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

Lease::Suspension::Suspension(Lease& lease) : lease_(lease) {
  const std::lock_guard guard(lease_.mutex_);
  lease_.is_suspended_ = true;
}

Lease::Suspension::~Suspension() {
  const std::lock_guard guard(lease_.mutex_);
  lease_.is_suspended_ = false;
}

Lease::Exclusive::Exclusive(Lease& lease) : lease_(lease), suspension_(lease) {
  const std::lock_guard guard(lease_.mutex_);
  lease_.lock_gc_file(LOCK_EX);
}

Lease::Exclusive::~Exclusive() {
  const std::lock_guard guard(lease_.mutex_);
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
