// Locks a step by locking one byte of an empty file, at an offset that is taken from the step's cache key.
// Such a lock needs no disk space and no clean-up, and the kernel releases the lock when its process dies.

#include "engine/schedule/step_lock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <string>
#include <thread>

#include "base/error.hpp"
#include "base/interrupt.hpp"

namespace slipway::engine {
namespace {

constexpr const char* kStepLockFile = "steps.lock";

// A blocking lock would not notice an interrupt, so a waiting step polls.
// The interval bounds how late the step notices a free lock or an interrupt.
constexpr std::chrono::milliseconds kStepLockPollInterval{20};

// A key has more bits than a file offset. If two keys share an offset, one step merely waits for the other.
constexpr int kKeyBitsBeyondOffset = 2;

struct flock one_byte_lock(short type, off_t offset) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
}

std::string waiting_notice(const Fd& lock_file, off_t offset) {
  std::string notice = "slipway: waiting for another build that is running this step";
  // The kernel gives no process id for a holder in another PID namespace.
  struct flock holder = one_byte_lock(F_WRLCK, offset);
  if (::fcntl(lock_file.get(), F_GETLK, &holder) == 0 && holder.l_pid > 0) {
    notice += " (process " + std::to_string(holder.l_pid) + ")";
  }
  return notice + "\n";
}

}  // namespace

Fd open_step_lock_file(const store::Store& store) {
  return Fd::open(store.local() / kStepLockFile, O_RDWR | O_CREAT, 0600);
}

StepLock::StepLock(const Fd& lock_file, const Digest& key)
    : lock_file_(lock_file), offset_(static_cast<off_t>(key.prefix() >> kKeyBitsBeyondOffset)) {}

StepLock::~StepLock() {
  // Releasing a byte that this process has not locked does nothing.
  const struct flock release = one_byte_lock(F_UNLCK, offset_);
  ::fcntl(lock_file_.get(), F_SETLK, &release);
}

bool StepLock::try_acquire() {
  const struct flock request = one_byte_lock(F_WRLCK, offset_);
  if (::fcntl(lock_file_.get(), F_SETLK, &request) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) throw os_error("lock " + lock_file_.name());
  return false;
}

void StepLock::acquire(const std::function<void(std::string_view)>& print) {
  if (try_acquire()) return;
  print(waiting_notice(lock_file_, offset_));
  do {
    std::this_thread::sleep_for(kStepLockPollInterval);
    throw_if_interrupted();
  } while (!try_acquire());
}

}  // namespace slipway::engine
