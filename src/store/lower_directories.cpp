// Writes, and reuses, the overlayfs lower directories from which a build step's root file system is mounted.
// A "snapshot" is that file system after a step: a base image plus a chain of steps, each with a "diff" of
// the files that it changed. The directories are in the store, Slipway's local data directory.
//
// A snapshot is mounted from up to three kinds of lower directory. From top to bottom, they are:
//
//   - a directory for each recent step
//   - a single directory for all older steps, if the chain is long
//   - a single directory for the base image

#include "store/lower_directories.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "base/error.hpp"
#include "store/scratch.hpp"

namespace slipway::store {
namespace {

// An overlay takes at most 500 lower directories, its mount options must fit in a page, and each directory
// slows every lookup that misses. So each time a chain grows by this many steps, all its steps so far are
// merged into a single directory.
constexpr size_t kStepsPerMerge = 64;

// Clusters purge old files from their nodes' scratch disks, and a purge during a step makes the step run
// again. So on a scratch disk the names of directories change at this interval, and the files stay young.
constexpr int64_t kDirectoryLifetimeOnScratch = kNanosecondsPerSecond * 3 * 24 * 3600;

// How many hex digits of an id go into a directory's name. Short names leave room in the mount options.
constexpr size_t kDirectoryIdLength = 32;

// After a command, its directories are checked again if this much time for each of their entries has passed
// since the last check. Checking an entry takes about 3 microseconds, so the checks add about 6% to a chain
// of quick steps. A longer interval leaves more time in which a change goes unnoticed.
constexpr double kSecondsBetweenChecksPerEntry = 50e-6;

// Separates the name of a replaced directory from a random suffix.
constexpr char kReplacedSeparator = '.';

size_t count_entries(const image::Node& directory) {
  size_t count = directory.children.size();
  for (const auto& [name, child] : directory.children) count += count_entries(*child);
  return count;
}

// Whether a directory's mode keeps even its owner from examining the directory's entries.
bool has_closed_directory(const image::Node& directory) {
  constexpr uint16_t kListAndSearch = S_IRUSR | S_IXUSR;
  for (const auto& [name, child] : directory.children) {
    if (child->children.empty()) continue;
    if ((child->info.mode & kListAndSearch) != kListAndSearch || has_closed_directory(*child)) return true;
  }
  return false;
}

}  // namespace

std::string record_name_of_lower_directory(const std::string& name) {
  return name.substr(0, name.find(kReplacedSeparator));
}

LowerDirectories::LowerDirectories(Store& store, LargeFiles large_files)
    : store_(store), large_files_(large_files) {
  create_private_directory(store.local() / kTreesDirectory);
}

LowerStack LowerDirectories::of_snapshot(const SnapshotPtr& snapshot, LargeFiles large_files) {
  // chain[0] is the base image, and chain[i] is the snapshot after step i.
  const std::vector<SnapshotPtr> chain = chain_of(snapshot);
  const Snapshot& base = *chain.front();
  const size_t step_count = chain.size() - 1;
  const size_t merged_steps = step_count - step_count % kStepsPerMerge;

  LowerStack directories;
  for (size_t i = step_count; i > merged_steps; --i) {
    const DiffRef& diff = chain[i]->step().diff;
    if (diff.empty) continue;

    // Two steps may have the same diff, and an overlay refuses to take a directory twice.
    // The lower occurrence can be left out, since the higher occurrence hides all of its files.
    LowerDirectory* directory = of_diff(diff, large_files);
    const bool is_listed = std::ranges::find(directories, directory) != directories.end();
    if (!is_listed) directories.push_back(directory);
  }

  if (merged_steps > 0) {
    const Snapshot& last_merged = *chain[merged_steps];
    const auto merged_diff = [&] { return image::diff_trees(base.tree(store_), last_merged.tree(store_)); };
    directories.push_back(find_or_write(last_merged.id(), large_files, merged_diff));
  }

  // The base image's layers are flattened. A layer may lack its parent directories, or have hard links to
  // the files of another layer.
  directories.push_back(find_or_write(base.id(), large_files, [&] { return base.tree(store_); }));
  return directories;
}

LowerDirectory* LowerDirectories::of_diff(const DiffRef& diff, LargeFiles large_files) {
  return find_or_write(diff.encoded_digest, large_files, [&] { return store_.diffs().load(diff); });
}

void LowerDirectories::require_unchanged(const LowerStack& directories) {
  size_t entry_count = 0;
  for (const LowerDirectory* directory : directories) entry_count += 1 + directory->fingerprint.entry_count;
  const double interval = static_cast<double>(entry_count) * kSecondsBetweenChecksPerEntry;

  for (LowerDirectory* directory : directories) {
    const std::lock_guard lock(directory->mutex);
    if (directory->since_last_check.seconds() < interval) continue;

    const fs::path path = store_.local() / directory->path;
    if (fingerprint_of(path, store_.owners()).digest != directory->fingerprint.digest)
      throw report_change(path);
    if (directory->large_files == LargeFiles::Stubs) store_.contents().require_objects(*directory->tree);
    directory->since_last_check = Stopwatch();
  }
}

LowerDirectory* LowerDirectories::find_or_write(const Digest& id, LargeFiles large_files,
                                                const LoadTree& load_tree) {
  const auto prepare = [&] {
    auto directory = std::make_unique<LowerDirectory>();
    directory->tree = load_tree();
    directory->large_files = large_files;
    store_.contents().gather(*directory->tree);
    // A "stub" is a sparse file that redirects the overlay to the file's content in the store.
    // The kernel follows a stub without any check, and would not notice that the content is damaged.
    if (large_files == LargeFiles::Stubs) store_.contents().require_objects(*directory->tree);

    if (!is_real_root() && has_closed_directory(*directory->tree)) {
      write_private(*directory);
    } else {
      const std::string name = directory_name(id, large_files);
      directory->path = fs::path(kTreesDirectory) / name;
      const std::optional<std::string> record = store_.index().get(RecordKind::Directory, name);
      if (!take_if_intact(record, *directory)) write_shared(record, *directory);
    }
    directory->since_last_check = Stopwatch();
    return directory;
  };
  return ready_directories_[{id, large_files}].get(prepare).get();
}

// The first letter says whether the directory has stubs or copies of large files.
std::string LowerDirectories::directory_name(const Digest& id, LargeFiles large_files) const {
  std::string name = large_files == LargeFiles::Stubs ? "s" : "c";
  name += id.hex().substr(0, kDirectoryIdLength);
  if (is_on_scratch(store_.local())) name += "-" + std::to_string(now() / kDirectoryLifetimeOnScratch);
  return name;
}

// Sets the directory's fingerprint, and returns true, if the files on the disk match the record.
bool LowerDirectories::take_if_intact(const std::optional<std::string>& record,
                                      LowerDirectory& directory) const {
  const fs::path path = store_.local() / directory.path;
  const std::optional<Digest> expected = DirectoryRecord::parse(record.value_or("")).fingerprint;
  if (!expected || !fs::is_directory(path)) return false;

  const Fingerprint actual = fingerprint_of(path, store_.owners());
  if (actual.digest != *expected) return false;
  directory.fingerprint = actual;
  return true;
}

// The directory is written under a temporary name, renamed into place, and only then recorded in the index.
void LowerDirectories::write_shared(const std::optional<std::string>& old_record, LowerDirectory& directory) {
  const TempDir scratch = store_.scratch();
  const fs::path temporary = scratch.path() / "new";
  create_private_directory(temporary);
  write_lower_directory(directory.tree, temporary, store_, directory.large_files);
  directory.fingerprint = fingerprint_of(temporary, store_.owners());
  if (directory.fingerprint.entry_count != count_entries(*directory.tree)) throw report_change(temporary);

  const Fd trees_lock = Fd::open(store_.local() / kTreesDirectory, O_RDONLY | O_DIRECTORY);
  trees_lock.lock(LOCK_EX);

  // Another process may have written the directory meanwhile, and may have the directory mounted.
  const std::string name = directory.path.filename();
  const std::optional<std::string> record = store_.index().get(RecordKind::Directory, name);
  if (record != old_record && take_if_intact(record, directory)) return;

  // An old record is erased, so that the new record counts as not yet synced, and a reboot drops it together
  // with any files that were lost (see store/index.hpp).
  if (record) store_.index().erase(RecordKind::Directory, name);
  move_aside(name, scratch);
  fs::rename(temporary, store_.local() / directory.path);

  const DirectoryRecord new_record{.disk_usage = directory.fingerprint.disk_usage,
                                   .fingerprint = directory.fingerprint.digest};
  store_.index().put(RecordKind::Directory, name, new_record.format());
}

// A directory that cannot be checked in full serves only the process that wrote the directory.
void LowerDirectories::write_private(LowerDirectory& directory) {
  TempDir scratch = store_.scratch();
  write_lower_directory(directory.tree, scratch.path(), store_, directory.large_files);
  directory.path = scratch.path().lexically_relative(store_.local());
  directory.fingerprint = fingerprint_of(scratch.path(), store_.owners());

  const std::lock_guard lock(mutex_);
  private_directories_.push_back(std::move(scratch));
}

// Frees a name in trees/. A directory that another process may have mounted is left for gc to delete.
void LowerDirectories::move_aside(const std::string& name, const TempDir& scratch) const {
  const fs::path path = store_.local() / kTreesDirectory / name;
  if (!fs::exists(path)) return;

  if (store_.is_pinned_by_another_process({RecordKind::Directory, name})) {
    fs::rename(path, path.string() + kReplacedSeparator + random_hex(8));
  } else {
    fs::rename(path, scratch.path() / "old");
  }
}

Error LowerDirectories::report_change(const fs::path& directory) const {
  store_.contents().note_damage();
  return Error(Fault::Host, "another program changed " + directory.string() + " while it was in use")
      .kind(ErrorKind::DamagedData)
      .remedy("keep cleaners away from the store while a build runs, and use slipway gc to free space");
}

}  // namespace slipway::store
