// Creates, reopens and removes the directory of an "attempt": one execution of a RUN's command.
// The directory outlives a failure, so that `slipway shell` and --resume can use the command's files.
//
// Beside the directories of the container's overlays, an attempt's directory holds three files:
//   record    Written just before the command starts. Has all that is needed to read the upper directory, and
//             to run the command again, in another process.
//   cost      Updated while the command runs (see store/step_cost.hpp).
//   seconds   Written after a failure, once the file system has been flushed. The file's existence therefore
//             proves that the attempt's files are safe. Despite its name, the file holds milliseconds.
//
// A running attempt holds an exclusive flock on its directory.
// A reader holds a shared flock, and removing the directory takes an exclusive flock.

#include "engine/run/attempt.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "store/inventory.hpp"
#include "store/step_cost.hpp"
#include "store/unpack.hpp"

namespace slipway::engine {
namespace {

constexpr const char* kAttemptRecordFile = "record";
constexpr const char* kAttemptDurationFile = "seconds";

// Only bounds the memory that a damaged record can take.
constexpr uint64_t kLargestAttemptRecord = kGiB;
// An attempt's name is this many random bytes, in hexadecimal.
constexpr size_t kAttemptNameBytes = 6;

fs::path attempt_directory(const store::Store& store, const std::string& name) {
  return store.local() / store::kStepsDirectory / name;
}

// Returns false if the check itself fails, since the file may then still exist.
bool is_known_to_be_absent(const fs::path& path) {
  return ::access(path.c_str(), F_OK) != 0 && errno == ENOENT;
}

// When a file in the tree was last written or renamed, in nanoseconds since the epoch.
// A command can set a file's mtime to any value, but not its ctime.
int64_t time_of_last_change(const fs::path& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) return 0;
  int64_t latest = to_nanoseconds(status.st_ctim);
  if (!S_ISDIR(status.st_mode)) return latest;
  for (const std::string& name : list_directory_if_exists(path)) {
    latest = std::max(latest, time_of_last_change(path / name));
  }
  return latest;
}

}  // namespace

Attempt::Attempt(store::Store& store)
    : store_(&store), directory_(attempt_directory(store, random_hex(kAttemptNameBytes))) {
  // The directory is created and locked elsewhere, so that no other process ever sees it unlocked.
  const TempDir scratch = store.scratch();
  const fs::path staged = scratch.path() / "attempt";
  create_private_directory(staged);
  create_private_directory(directory_.parent_path());
  lock_ = Fd::open(staged, O_RDONLY | O_DIRECTORY);
  lock_.lock(LOCK_EX);

  // The attempt's directory gets this process's "pins": the list of the items in the store (Slipway's local
  // cache) that the process uses.
  // The list tells gc what the attempt's files depend on.
  store.lease().link_pins_into(staged);
  fs::rename(staged, directory_);
}

Attempt::Attempt(store::Store& store, fs::path directory, Fd lock)
    : store_(&store), directory_(std::move(directory)), lock_(std::move(lock)) {}

std::optional<Attempt> Attempt::open(store::Store& store, const std::string& name,
                                     const OnUnreadable& on_unreadable) {
  try {
    return open_or_throw(store, name);
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    if (on_unreadable) on_unreadable(error);
    return std::nullopt;
  }
}

std::optional<Attempt> Attempt::open_or_throw(store::Store& store, const std::string& name) {
  if (name.empty()) return std::nullopt;
  const fs::path directory = attempt_directory(store, name);
  const int descriptor = ::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    throw os_error("open " + directory.string());
  }
  Fd lock(descriptor, directory);
  if (!lock.try_lock(LOCK_SH)) return std::nullopt;

  // Without a valid record, the attempt can never be resumed, so its directory holds nothing of value.
  // Any other error, such as EMFILE or EIO, may be temporary, and must not destroy hours of work.
  Attempt attempt(store, directory, std::move(lock));
  const fs::path record_file = directory / kAttemptRecordFile;
  if (is_known_to_be_absent(record_file)) {
    std::move(attempt).discard();
    return std::nullopt;
  }
  try {
    attempt.decode_record(read_file(record_file, kLargestAttemptRecord));
  } catch (Error& error) {
    if (error.kind() != ErrorKind::DamagedData) throw;
    error.prefix(record_file.string());
    std::move(attempt).discard();
    throw;
  }
  return attempt;
}

void Attempt::for_each(store::Store& store, const std::function<void(const Attempt&)>& visit,
                       const OnUnreadable& on_unreadable) {
  const fs::path parent = store.local() / store::kStepsDirectory;
  if (is_known_to_be_absent(parent)) return;
  for (const std::string& name : list_directory(Fd::open(parent, O_RDONLY | O_DIRECTORY))) {
    if (const std::optional<Attempt> attempt = open(store, name, on_unreadable)) visit(*attempt);
  }
}

void Attempt::begin(StepPlace place, StepIdentity identity, RunSpec spec, MountPoints& mount_points,
                    std::optional<double> resumed_cost) {
  place_ = std::move(place);
  identity_ = std::move(identity);
  spec_ = std::move(spec);
  is_resumed_ = resumed_cost.has_value();
  resumed_cost_ = resumed_cost.value_or(0);
  start_time_ = now();
  stopwatch_.emplace();
  encoded_mount_points_ = mount_points.encode();
  boot_id_ = store::current_boot();

  if (is_resumed_) record_cost();
  write_file(directory_ / kAttemptRecordFile, encode_record(), 0600);
}

void Attempt::record_cost() const { store::record_step_cost(directory_, cost()); }

void Attempt::record_failure() const {
  record_cost();
  const int64_t milliseconds = std::llround(stopwatch_->seconds() * kMillisecondsPerSecond);
  if (::syncfs(lock_.get()) != 0) return;
  try {
    write_file_atomically(directory_ / kAttemptDurationFile, std::to_string(milliseconds));
  } catch (const Error&) {
    // The disk is full. The attempt's files can still be used until the machine restarts.
  }
}

TempDir Attempt::discard() && {
  TempDir temporary = store_->scratch();
  if (lock_.try_lock(LOCK_EX)) {
    // The rename fails if another process has discarded the attempt first, which is fine.
    std::error_code ignored;
    fs::rename(directory_, temporary.path() / "attempt", ignored);
  }
  return temporary;
}

double Attempt::cost() const {
  if (stopwatch_) return resumed_cost_ + stopwatch_->seconds();
  if (const std::optional<double> recorded = store::recorded_step_cost(directory_)) return *recorded;
  if (const std::optional<double> seconds = flushed_seconds()) return *seconds;

  // The attempt was killed in its first moments, or under Slipway 0.1.0, which recorded no cost.
  const int64_t nanoseconds = time_of_last_change(directory_ / kUpperDirectory) - start_time_;
  return std::max(0.0, static_cast<double>(nanoseconds) / kNanosecondsPerSecond);
}

// How long the command ran. Unset unless record_failure() has flushed the attempt's files.
std::optional<double> Attempt::flushed_seconds() const {
  const fs::path file = directory_ / kAttemptDurationFile;
  if (!is_file(file)) return std::nullopt;
  const std::optional<int64_t> milliseconds = parse_number<int64_t>(read_file(file));
  if (!milliseconds) return std::nullopt;
  return static_cast<double>(*milliseconds) / kMillisecondsPerSecond;
}

const store::SnapshotPtr& Attempt::clean_start() const {
  if (is_resumed()) return spec_.snapshot->parent();
  return spec_.snapshot;
}

bool Attempt::has_damaged_files() const {
  const auto inventory = store::Inventory::of_upper_directory(directory_ / kUpperDirectory, store_->owners());
  return inventory.check() == store::Inventory::Verdict::Damaged;
}

std::optional<Error> Attempt::why_files_are_unusable() const {
  // Unflushed files are complete in the page cache, but a restart may have lost any part of them.
  const bool has_restarted = boot_id_ != store::current_boot();
  if (has_restarted && !flushed_seconds()) {
    return Error(Fault::Host,
                 "the step's files were not flushed before the machine restarted, so they cannot be trusted")
        .remedy("build without --resume");
  }
  if (!store::is_unpacked(*store_, *spec_.snapshot->image())) {
    return Error(Fault::Host, "the base of the step's files is no longer in the store")
        .remedy("build without --resume");
  }
  if (has_damaged_files()) {
    const fs::path upper = directory_ / kUpperDirectory;
    return Error(Fault::Host, "the files that the step left in " + upper.string() + " have been damaged")
        .remedy("build without --resume");
  }
  return std::nullopt;
}

image::NodePtr Attempt::files() const {
  if (const std::optional<Error> obstacle = why_files_are_unusable()) throw Error(*obstacle);
  MountPoints mount_points =
      MountPoints::decode(encoded_mount_points_, spec_.snapshot->tree(*store_), *store_);
  return mount_points.read_result(directory_ / kUpperDirectory, Digest::of(name()));
}

}  // namespace slipway::engine
