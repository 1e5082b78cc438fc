// Lists the "items" that the garbage collector can keep or evict: images, records of the index (Slipway's
// SQLite key-value table), directories and the logs of builds. A "pin" says that a process uses an item, and
// each process appends its pins to a pin file (store/lease.hpp).

#include "store/gc/list_items.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "base/encoding.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "store/fingerprint.hpp"
#include "store/gc/file_times.hpp"
#include "store/gc/references.hpp"
#include "store/gc/tuning.hpp"
#include "store/layers.hpp"
#include "store/lower_directories.hpp"
#include "store/remote_blobs.hpp"
#include "store/snapshot.hpp"
#include "store/step_cost.hpp"

namespace slipway::store {
namespace {

// A limit for Index::for_each() that no value reaches.
constexpr size_t kWholeValue = kGiB;

// A build's log and its failed steps have hard links to the same pin file. So the inode of the pin file tells
// which build a failed step belongs to.
ino_t pin_file_inode(const fs::path& directory) {
  struct stat status {};
  if (::stat((directory / Lease::kFileName).c_str(), &status) != 0) return 0;
  return status.st_ino;
}

// A step's directory has the pin file of the whole build. Only the pins of these kinds are kept for that
// directory, because they cover the data that the step's files are made from.
bool is_needed_by_step_directory(RecordKind kind) {
  return kind == RecordKind::Diff || kind == RecordKind::Unpacked || kind == RecordKind::Step ||
         kind == RecordKind::Content;
}

class ItemLister {
 public:
  ItemLister(Store& store, GcScan& scan) : store_(store), scan_(scan), tracer_(store, scan) {}

  // The order of these calls affects the reported sizes: shared data is counted for the first item that
  // refers to it.
  void run() {
    if (store_.is_split()) list_recent_blobs();
    list_images();

    list_records(RecordKind::Step, GcCategory::Steps, &ItemLister::describe_step);
    list_records(RecordKind::Unpacked, GcCategory::UnpackedLayers, &ItemLister::describe_unpacked_layer);
    list_records(RecordKind::Download, GcCategory::Downloads, &ItemLister::describe_download);
    list_records(RecordKind::Layer, GcCategory::CompressedLayers, &ItemLister::describe_compressed_layer);
    list_records(RecordKind::Directory, GcCategory::LowerDirectories, &ItemLister::describe_lower_directory);
    list_unrecorded_lower_directories();
    list_cache_mounts();
    list_compiles();

    list_running_commands();
    const std::set<ino_t> latest_builds = list_builds();
    list_trash();
    list_step_directories(latest_builds);
  }

 private:
  // Completes an item from the value of its record.
  using Describe = void (ItemLister::*)(GcItem& item, const std::string& value);

  // The reference is valid until the next item is added.
  GcItem& add_item(GcItem item) { return scan_.items.emplace_back(std::move(item)); }

  GcItem& add_directory_item(GcCategory category, const fs::path& directory, double rebuild_speed) {
    return add_item({.category = category,
                     .directory = directory,
                     .directory_size = disk_usage(directory),
                     .rebuild_speed = rebuild_speed,
                     .last_used = mtime_or_zero(directory)});
  }

  // Protects newly written blobs, which a build on another host that shares the store may be using.
  // A blob's mtime is its seal (store/blobs.hpp), so the ctime tells when the blob was written.
  void list_recent_blobs() {
    GcItem& item = add_item({.category = GcCategory::CompressedLayers, .is_protected = true});
    for (const auto& [digest, data] : scan_.blobs) {
      const int64_t age = now() - ctime_or_zero(store_.blobs().path_of(digest));
      if (age < kSharedBlobGracePeriod) tracer_.add_blob(item, digest);
    }
  }

  void list_images() {
    for (const Tag& tag : store_.tags().list()) {
      GcItem& item = add_item({.category = GcCategory::Images, .is_protected = true});
      const std::vector<Digest> missing = tracer_.add_blob_and_children(item, tag.manifest.digest);

      // A missing blob is no damage if the image was pulled, since a registry can supply the blob.
      if (tag.index) {
        tracer_.add_blob_and_children(item, tag.index->digest);
      } else if (!missing.empty() && repositories_with(store_, missing.front()).empty()) {
        scan_.damage.push_back("the image " + tag.name.familiar() + " lacks " + missing.front().str());
      }
    }
  }

  void list_records(RecordKind kind, GcCategory category, Describe describe) {
    // The records are copied first, because a visitor must not use the index.
    std::vector<Index::Record> records;
    const auto copy_record = [&](std::string_view key, std::string_view value, uint64_t /*size*/) {
      records.push_back({.key = std::string(key), .value = std::string(value)});
    };
    store_.index().for_each(kind, kWholeValue, copy_record);

    for (const Index::Record& record : records) {
      throw_if_interrupted();
      GcItem& item = add_item({.category = category, .id = ItemId{kind, record.key}});
      try {
        (this->*describe)(item, record.value);
      } catch (const Error& error) {
        // Only damaged data makes a record broken. After a transient read error, the record must stay.
        if (error.kind() != ErrorKind::DamagedData) throw;
        item.is_broken = true;
      }
      item.last_used = std::max(item.last_used, last_use_of(store_, *item.id));
    }
  }

  void describe_step(GcItem& item, const std::string& value) {
    const StepResult step = StepResult::decode(value);
    item.rebuild_seconds = std::max(step.seconds, kShortestStepSeconds);
    item.last_used = step.created;
    for (const Digest& key : step.needs) {
      item.dependencies.push_back({RecordKind::Step, std::string(key.bytes())});
    }
    item.is_broken = !tracer_.add_diff(item, step.diff);
  }

  void describe_unpacked_layer(GcItem& item, const std::string& value) {
    item.rebuild_speed = kUnpackedLayerSpeed;
    item.is_broken = !tracer_.add_diff(item, DiffRef::decode(value));
  }

  void describe_download(GcItem& item, const std::string& value) {
    item.rebuild_speed = kDownloadSpeed;
    const DiffRef diff = DiffRef::decode(Decoder(value).text());
    item.is_broken = !tracer_.add_diff(item, diff);
  }

  void describe_compressed_layer(GcItem& item, const std::string& value) {
    item.rebuild_speed = kCompressedLayerSpeed;
    const std::optional<Layer> layer = parse_layer_record(value);
    item.is_broken = !layer || !tracer_.add_blob(item, layer->blob.digest);
  }

  void describe_lower_directory(GcItem& item, const std::string& value) {
    item.rebuild_speed = kLowerDirectorySpeed;
    item.directory = store_.local() / kTreesDirectory / item.id->key;
    item.directory_size = DirectoryRecord::parse(value).disk_usage;
    if (!fs::exists(item.directory)) item.directory_size = 0;
  }

  // A lower directory has no record after a crash, after it has been replaced, and for a moment while it is
  // being added. No step will mount such a directory again, unless a running command has pinned it.
  void list_unrecorded_lower_directories() {
    const fs::path parent = store_.local() / kTreesDirectory;
    for (const std::string& name : list_directory_if_exists(parent)) {
      if (store_.index().has(RecordKind::Directory, name)) continue;
      GcItem& item = add_directory_item(GcCategory::LowerDirectories, parent / name, kLeftoverSpeed);
      item.is_protected =
          store_.is_pinned_by_another_process({RecordKind::Directory, record_name_of_lower_directory(name)});
      item.is_broken = !item.is_protected;
    }
  }

  void list_cache_mounts() {
    const fs::path parent = store_.local() / kCachesDirectory;
    for (const std::string& name : list_directory_if_exists(parent)) {
      GcItem& item = add_directory_item(GcCategory::CacheMounts, parent / name, kCacheMountSpeed);
      item.id = ItemId{RecordKind::CacheMount, name};
    }
  }

  // A build never marks the result of a compile as in use, since a build that loses a result just compiles
  // the file.
  void list_compiles() {
    const CompileDirectory& compiles = store_.compiles();
    for (const CompileFile& file : compiles.list_all()) {
      GcItem item{.category = GcCategory::Compiles,
                  .directory = compiles.path_of(file.id),
                  .directory_size = file.size,
                  .last_used = file.last_use};
      try {
        const std::optional<CompileHeader> header = compiles.read_header(file.id);
        if (!header) continue;
        item.rebuild_seconds = std::max(header->seconds, kShortestStepSeconds);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::DamagedData) throw;
        item.is_broken = true;
      }
      add_item(std::move(item));
    }
  }

  void list_running_commands() {
    const fs::path parent = store_.local() / kWorkDirectory;
    for (const std::string& name : list_directory_if_exists(parent)) {
      GcItem& item = add_item({.category = GcCategory::RunningCommands, .is_protected = true});
      for (ItemId& pin : read_pins(parent / name)) tracer_.add_pin(item, std::move(pin));
    }
  }

  // Lists the logs of builds, and protects the steps of the latest build.
  // Builds can overlap, so both the build that started last and the build that ended last are "latest".
  // Returns the pin_file_inode() of each latest build.
  std::set<ino_t> list_builds() {
    std::set<ino_t> latest_builds;
    int64_t latest_end = 0;
    for (const uint64_t number : build_numbers(store_)) {
      const fs::path directory = store_.local() / kBuildsDirectory / std::to_string(number);
      const int64_t end = mtime_or_zero(directory / "events");
      const bool is_latest = latest_builds.empty() || end > latest_end;

      GcItem& log = add_directory_item(GcCategory::Logs, directory, kLogSpeed);
      log.is_protected = is_locked(directory) || is_latest;
      if (!is_latest) continue;

      const std::vector<ItemId> pins = read_pins(directory);
      for (const ItemId& pin : pins) {
        if (pin.kind == RecordKind::Step) log.dependencies.push_back(pin);
      }
      // A build that ended before its first step does not displace the build before it.
      if (log.dependencies.empty()) continue;

      latest_builds.insert(pin_file_inode(directory));
      latest_end = end;
      add_blobs_of_build(directory, pins);
    }
    return latest_builds;
  }

  // The latest build's image may have no tag. Its blobs are not garbage, although they can be evicted.
  void add_blobs_of_build(const fs::path& directory, const std::vector<ItemId>& pins) {
    GcItem& item = add_item({.category = GcCategory::CompressedLayers,
                             .rebuild_speed = kCompressedLayerSpeed,
                             .last_used = mtime_or_zero(directory)});
    for (const ItemId& pin : pins) {
      if (pin.kind == RecordKind::Blob) tracer_.add_blob(item, Digest::from_bytes(pin.key));
    }
  }

  void list_trash() {
    const fs::path parent = store_.local() / kTrashDirectory;
    for (const std::string& name : list_directory_if_exists(parent)) {
      GcItem& item = add_directory_item(GcCategory::Trash, parent / name, kLeftoverSpeed);
      item.is_broken = true;  // so that trash is removed whatever the budget
    }
  }

  // A step's directory is locked while the step runs. An unlocked directory belongs to a failed step.
  void list_step_directories(const std::set<ino_t>& latest_builds) {
    const fs::path parent = store_.local() / kStepsDirectory;
    // The step that has used up the inodes must not stay, or no later build could start and replace the step.
    const bool can_keep_latest = !is_short_of_inodes(store_.local());
    for (const std::string& name : list_directory_if_exists(parent)) {
      const fs::path directory = parent / name;
      if (is_locked(directory)) {
        GcItem& item = add_item({.category = GcCategory::RunningCommands, .is_protected = true});
        add_pins_of_step(item, directory);
      } else {
        GcItem& item = add_directory_item(GcCategory::FailedSteps, directory, kFailedStepSpeed);
        item.is_protected = can_keep_latest && latest_builds.contains(pin_file_inode(directory));
        if (const std::optional<double> seconds = recorded_step_cost(directory)) {
          item.rebuild_speed = 0;
          item.rebuild_seconds = std::max(*seconds, kShortestStepSeconds);
        }
        add_pins_of_step(item, directory);
      }
    }
  }

  void add_pins_of_step(GcItem& item, const fs::path& directory) {
    for (ItemId& pin : read_pins(directory)) {
      if (is_needed_by_step_directory(pin.kind)) tracer_.add_pin(item, std::move(pin));
    }
  }

  Store& store_;
  GcScan& scan_;
  ReferenceTracer tracer_;
};

}  // namespace

void list_items(Store& store, GcScan& scan) { ItemLister(store, scan).run(); }

}  // namespace slipway::store
