// Creates, reopens and removes the directory of an "attempt": one execution of a RUN's command.
// The directory outlives a failure, so that `slipway shell` and --resume can use the command's files.
//
// Beside the directories of the container's overlays, an attempt's directory holds two files:
//   record    Written just before the command starts. Has all that is needed to read the upper directory, and
//             to run the command again, in another process.
//   seconds   Written after a failure, once the file system has been flushed. The file's existence therefore
//             proves that the attempt's files are safe. Despite its name, the file holds milliseconds.
//
// A running attempt holds an exclusive flock on its directory.
// A reader holds a shared flock, and removing the directory takes an exclusive flock.

#include "engine/run/attempt.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "store/unpack.hpp"

namespace slipway::engine {
namespace {

constexpr std::string_view kAttemptFormat = "slipway attempt 1";
constexpr const char* kAttemptRecordFile = "record";
constexpr const char* kAttemptDurationFile = "seconds";

// Only bounds the memory that a damaged record can take.
constexpr uint64_t kLargestAttemptRecord = kGiB;
// An attempt's name is this many random bytes, in hexadecimal.
constexpr size_t kAttemptNameBytes = 6;

constexpr int64_t kNanosecondsPerMillisecond = 1'000'000;
constexpr double kMillisecondsPerSecond = 1000;

fs::path attempt_directory(const store::Store& store, const std::string& name) {
  return store.local() / store::kStepsDirectory / name;
}

// Returns false if the check itself fails, since the file may then still exist.
bool is_known_to_be_absent(const fs::path& path) {
  return ::access(path.c_str(), F_OK) != 0 && errno == ENOENT;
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

std::optional<Attempt> Attempt::open(store::Store& store, const std::string& name) {
  const fs::path directory = attempt_directory(store, name);
  Fd lock(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), directory);
  if (name.empty() || !lock || !lock.try_lock(LOCK_SH)) return std::nullopt;

  Attempt attempt(store, directory, std::move(lock));
  const fs::path record_file = directory / kAttemptRecordFile;
  try {
    const std::string record = read_file(record_file, kLargestAttemptRecord);
    store::Decoder in(record);
    if (in.text() != kAttemptFormat) return std::nullopt;
    attempt.decode_record(in);
    return attempt;
  } catch (const Error& error) {
    // Without a valid record, the attempt can never be resumed, so its directory holds nothing of value.
    // Any other error, such as EMFILE or EIO, may be temporary, and must not destroy hours of work.
    const bool has_no_valid_record =
        error.kind() == ErrorKind::DamagedData || is_known_to_be_absent(record_file);
    if (has_no_valid_record) std::move(attempt).discard();
    return std::nullopt;
  }
}

void Attempt::begin(StepPlace place, RunSpec spec, MountPoints& mount_points, Start start) {
  place_ = std::move(place);
  spec_ = std::move(spec);
  start_ = start;
  start_time_ = now();
  encoded_mount_points_ = mount_points.encode();
  boot_id_ = store::current_boot();
  write_file(directory_ / kAttemptRecordFile, encode_record(), 0600);
}

std::string Attempt::encode_record() const {
  store::Encoder out;
  out.text(kAttemptFormat);
  out.text(place_.project);
  out.text(place_.stage);
  out.number(place_.number);
  out.number(place_.step_count);
  out.text(place_.title);
  out.number(uint64_t{is_resumed()});
  out.number(start_time_);
  out.text(boot_id_);
  out.text(encoded_mount_points_);
  spec_.encode(out);
  out.text(place_.id);
  return out.bytes();
}

// Reads the fields after the format.
void Attempt::decode_record(store::Decoder& in) {
  place_.project = in.text();
  place_.stage = in.text();
  place_.number = in.number();
  place_.step_count = in.number();
  place_.title = in.text();
  start_ = in.number() == 0 ? Start::Clean : Start::Resumed;
  start_time_ = static_cast<int64_t>(in.number());
  boot_id_ = in.text();
  encoded_mount_points_ = in.text();
  spec_ = RunSpec::decode(in);

  // A record of Slipway 0.1.0 ends here. That release identified a step by its title.
  place_.id = place_.title;
  if (!in.is_done()) place_.id = in.text();
}

void Attempt::record_failure() const {
  if (::syncfs(lock_.get()) != 0) return;
  const int64_t milliseconds = (now() - start_time_) / kNanosecondsPerMillisecond;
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

std::optional<double> Attempt::seconds() const {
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

image::NodePtr Attempt::files() const {
  // Unflushed files are complete in the page cache, but a restart may have lost any part of them.
  const bool has_restarted = boot_id_ != store::current_boot();
  if (has_restarted && !seconds()) {
    throw Error(Fault::Host,
                "the step's files were not flushed before the machine restarted, so they cannot be trusted")
        .remedy("build without --resume");
  }
  if (!store::is_unpacked(*store_, *spec_.snapshot->image())) {
    throw Error(Fault::Host, "the base of the step's files is no longer in the store")
        .remedy("build without --resume");
  }

  MountPoints mount_points =
      MountPoints::decode(encoded_mount_points_, spec_.snapshot->tree(*store_), *store_);
  return mount_points.read_result(directory_ / kUpperDirectory, Digest::of(name()));
}

}  // namespace slipway::engine
