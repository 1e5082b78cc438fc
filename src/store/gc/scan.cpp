#include "store/gc/scan.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "base/interrupt.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "image/manifest.hpp"
#include "store/encoding.hpp"
#include "store/layers.hpp"
#include "store/remote_blobs.hpp"
#include "store/snapshot.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::store {
namespace {

constexpr size_t kWhole = size_t{1} << 30;
constexpr int64_t kHour = 3600 * kNanosecondsPerSecond;

int64_t changed_at(const fs::path& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0
             ? status.st_mtim.tv_sec * kNanosecondsPerSecond + status.st_mtim.tv_nsec
             : 0;
}

class CensusTaker {
 public:
  CensusTaker(Store& store, GcScan& scan) : store_(store), scan_(scan) {}

  void list_bytes() {
    uint64_t in_rows = 0;
    store_.index().for_each(RecordKind::Content, 0,
                            [&](std::string_view key, std::string_view /*value*/, uint64_t size) {
                              in_rows += scan_.contents[Digest::from_bytes(key)].size = size;
                            });
    const fs::path objects = store_.contents().directory() / ContentStore::kObjects;
    for (const std::string& start : names_in(objects))
      list_files(objects / start, start, scan_.contents, Bytes::Form::Object);
    list_files(store_.blobs().directory(), "", scan_.blobs, Bytes::Form::Blob);
    // A build on another host, whose pins are out of sight, may have just written these.
    if (store_.is_split()) {
      Item& recent = add({.category = "compressed layers", .is_protected = true});
      for (const auto& blob : scan_.blobs) {
        struct stat status {};
        if (::stat(store_.blobs().path_of(blob.first).c_str(), &status) == 0 &&
            now() - status.st_ctim.tv_sec * kNanosecondsPerSecond < 24 * kHour)
          hold(recent, scan_.blobs, blob.first);
      }
    }
    const uint64_t index = disk_usage(store_.local() / "index.db") + disk_usage(store_.local() / "reserve");
    scan_.overhead = index - std::min(index, in_rows);
  }

  void verify_all() {
    for (auto* all : {&scan_.blobs, &scan_.contents}) {
      std::erase_if(*all, [&](const auto& entry) {
        const auto& [digest, bytes] = entry;
        throw_if_interrupted();
        const bool is_sound =
            bytes.form == Bytes::Form::Blob
                ? store_.blobs().verify(digest)
                : store_.contents().verify(digest,
                                           bytes.form == Bytes::Form::Row ? 1 : ContentStore::kLargeSize);
        if (!is_sound) scan_.damage.push_back(digest.str() + " was damaged");
        return !is_sound;
      });
    }
  }

  void list_images() {
    for (const Tag& tag : store_.tags().list()) {
      Item& item = add({.category = "images", .is_protected = true});
      hold_blob(item, tag.manifest.digest, 2);
      if (tag.index) hold_blob(item, tag.index->digest, 2);
      if (!lacking_.empty() && repositories_with(store_, lacking_[0]).empty() && !tag.index)
        scan_.damage.push_back("the image " + tag.name.familiar() + " lacks " + lacking_[0].str());
      lacking_.clear();
    }
  }

  void list_records() {
    each_record(RecordKind::Step, "steps", [&](Item& item, const std::string& value) {
      const StepResult result = StepResult::decode(value);
      item.seconds = std::max(result.seconds, 0.01);
      item.used = result.created;
      for (const Digest& key : result.needs) item.needs.emplace_back(RecordKind::Step, key.bytes());
      hold_diff(item, result.diff);
    });
    each_record(RecordKind::Unpacked, "unpacked layers", [&](Item& item, const std::string& value) {
      item.speed = 150e6;
      hold_diff(item, DiffRef::decode(value));
    });
    each_record(RecordKind::Download, "downloads", [&](Item& item, const std::string& value) {
      item.speed = 20e6;
      hold_diff(item, DiffRef::decode(Decoder(value).text()));
    });
    each_record(RecordKind::Layer, "compressed layers", [&](Item& item, const std::string& value) {
      const std::optional<Layer> layer = decode_layer(value);
      item.speed = 200e6;
      item.is_broken = !layer || !hold_blob(item, layer->blob.digest, 0);
    });
    each_record(RecordKind::Directory, "mountable folders", [&](Item& item, const std::string& value) {
      item.speed = 1e9;
      item.directory = store_.local() / kTreesDirectory / item.name.second;
      item.own_size = parse_number<uint64_t>(value).value_or(0);
    });
    for (const std::string& name : names_in(store_.local() / kTreesDirectory)) {
      if (!store_.index().has(RecordKind::Directory, name))
        add({.category = "mountable folders",
             .name = {RecordKind::Directory, name},
             .directory = store_.local() / kTreesDirectory / name,
             .speed = 1e12});
    }
    for (const std::string& name : names_in(store_.local() / kCachesDirectory))
      add_directory("cache mounts", store_.local() / kCachesDirectory / name, 5e6).name = {
          RecordKind::CacheMount, name};
  }

  void list_users() {
    for (const std::string& name : names_in(store_.local() / kWorkDirectory)) {
      Item& item = add({.category = "running commands", .is_protected = true});
      hold_pins(item, store_.local() / kWorkDirectory / name);
    }
    // The latest build is the one that started last, and also the one that ended last.
    std::set<ino_t> latest;
    int64_t last_end = 0;
    for (const uint64_t number : build_numbers(store_)) {
      const fs::path directory = store_.local() / kBuildsDirectory / std::to_string(number);
      Item& item = add_directory("logs", directory, 1e5);
      const bool is_latest = latest.empty() || changed_at(directory / "events") > last_end;
      item.is_protected = is_locked(directory) || is_latest;
      for (ItemId& pin : is_latest ? read_pins(directory) : std::vector<ItemId>()) {
        if (pin.first == RecordKind::Step) item.needs.push_back(std::move(pin));
      }
      if (item.needs.empty()) continue;
      latest.insert(inode_of_pins(directory));
      last_end = changed_at(directory / "events");
      // Its image, which may have no name, is not garbage, though it can be evicted.
      Item& image = add({.category = "compressed layers", .speed = 200e6, .used = changed_at(directory)});
      for (const ItemId& pin : read_pins(directory)) {
        if (pin.first == RecordKind::Blob) hold_blob(image, Digest::from_bytes(pin.second), 0);
      }
    }
    for (const std::string& name : names_in(store_.local() / kTrashDirectory))
      add_directory("trash", store_.local() / kTrashDirectory / name, 1e12).is_broken = true;
    for (const std::string& name : names_in(store_.local() / kStepsDirectory)) {
      const fs::path directory = store_.local() / kStepsDirectory / name;
      const bool is_in_use = is_locked(directory);
      Item& item =
          is_in_use ? add({.category = "running commands"}) : add_directory("failed steps", directory, 1e6);
      item.is_protected = is_in_use || latest.contains(inode_of_pins(directory));
      hold_pins(item, directory,
                {RecordKind::Diff, RecordKind::Unpacked, RecordKind::Step, RecordKind::Content});
    }
  }

 private:
  Item& add(Item item) { return scan_.items.emplace_back(std::move(item)); }

  Item& add_directory(const char* category, const fs::path& directory, double speed) {
    return add({.category = category,
                .directory = directory,
                .own_size = disk_usage(directory),
                .speed = speed,
                .used = changed_at(directory)});
  }

  static ino_t inode_of_pins(const fs::path& directory) {
    struct stat status {};
    return ::stat((directory / Lease::kFileName).c_str(), &status) == 0 ? status.st_ino : 0;
  }

  void list_files(const fs::path& directory, const std::string& prefix, std::map<Digest, Bytes>& found,
                  Bytes::Form form) {
    for (const std::string& name : names_in(directory)) {
      std::error_code gone;
      const uint64_t size = fs::file_size(directory / name, gone);
      const auto digest = Digest::try_parse(fmt::format("sha256:{}{}", prefix, name));
      if (digest && !gone) found[*digest] = {form, size};
      if (!digest && now() - changed_at(directory / name) > 24 * kHour)
        scan_.strays.push_back(directory / name);
    }
  }

  void each_record(RecordKind kind, const char* category,
                   const std::function<void(Item&, const std::string&)>& describe) {
    std::vector<Index::Record> records;
    store_.index().for_each(kind, kWhole,
                            [&](std::string_view key, std::string_view value, uint64_t /*size*/) {
                              records.push_back({std::string(key), std::string(value)});
                            });
    for (const auto& [key, value] : records) {
      throw_if_interrupted();
      Item& item = add({.category = category, .name = {kind, key}});
      try {
        describe(item, value);
      } catch (const Error& error) {
        // Only a record that cannot be decoded is broken. What could not be read just now must stay.
        if (error.kind() != ErrorKind::DamagedData) throw;
        item.is_broken = true;
      }
      const auto hour =
          parse_number<int64_t>(store_.index().get(RecordKind::Used, use_key(item.name)).value_or(""));
      item.used = std::max(item.used, hour.value_or(now() / kHour) * kHour);
    }
  }

  static bool hold(Item& item, std::map<Digest, Bytes>& all, const Digest& digest) {
    const auto found = all.find(digest);
    if (found != all.end()) item.holds.push_back(&found->second);
    return found != all.end();
  }

  // With the blobs that it names, to that depth, if it is a manifest or an index.
  bool hold_blob(Item& item, const Digest& digest, int depth) {
    if (!hold(item, scan_.blobs, digest)) {
      lacking_.push_back(digest);
      return false;
    }
    if (depth == 0 || item.holds.back()->size > image::kLargestDocument) return true;
    const fs::path path = store_.blobs().path_of(digest);
    if (char first = 0; Fd::open(path, O_RDONLY).read({&first, 1}) == 0 || first == '\x1f') return true;
    const Json document = Json::parse(read_file(path), nullptr, false);
    const auto follow = [&](const Json& entry, int below) {
      const auto named = entry.is_object() && entry.contains("digest") && entry["digest"].is_string()
                             ? Digest::try_parse(entry["digest"].get<std::string>())
                             : std::nullopt;
      if (named) hold_blob(item, *named, below);
    };
    if (!document.is_object()) return true;
    follow(document.value("config", Json()), 0);
    for (const Json& entry : document.value("layers", Json())) follow(entry, 0);
    for (const Json& entry : document.value("manifests", Json())) follow(entry, depth - 1);
    return true;
  }

  void hold_files(Item& item, const image::Node& node) {
    const image::FileInfo& info = node.info;
    if (info.size > 0 &&
        (!hold(item, scan_.contents, info.content) ||
         (info.size >= ContentStore::kLargeSize && !store_.contents().has(info.content, info.size))))
      item.is_broken = true;
    for (const auto& child : node.children) hold_files(item, *child.second);
  }

  // Each manifest is let go at once, since all of them together may not fit in memory.
  void hold_diff(Item& item, const DiffRef& diff) {
    item.is_broken |= !hold(item, scan_.contents, diff.manifest) ||
                      !store_.contents().verify(diff.manifest, diff.manifest_size);
    if (!item.is_broken)
      hold_files(item, *decode_tree(store_.contents().read_all(diff.manifest, diff.manifest_size)));
  }

  // Of the given kinds, or of all.
  void hold_pins(Item& item, const fs::path& directory, const std::set<RecordKind>& kinds = {}) {
    for (ItemId& pin : read_pins(directory)) {
      if (!kinds.empty() && !kinds.contains(pin.first)) continue;
      if (pin.first == RecordKind::Content) {
        hold(item, scan_.contents, Digest::from_bytes(pin.second));
      } else if (pin.first == RecordKind::Blob) {
        hold_blob(item, Digest::from_bytes(pin.second), 2);
      } else if (pin.first == RecordKind::Diff) {
        hold_diff(item, DiffRef::decode(pin.second));
        item.is_broken = false;  // whoever needs it will find out
      } else {
        item.needs.push_back(std::move(pin));
      }
    }
  }

  Store& store_;
  GcScan& scan_;
  std::vector<Digest> lacking_;
};

}  // namespace

std::vector<uint64_t> build_numbers(const Store& store) {
  std::vector<uint64_t> numbers;
  for (const std::string& name : names_in(store.local() / kBuildsDirectory)) {
    if (const auto number = parse_number<uint64_t>(name)) numbers.push_back(*number);
  }
  std::ranges::sort(numbers, std::greater());
  return numbers;
}

std::string use_key(const ItemId& pin) { return static_cast<char>(pin.first) + pin.second; }

void note_uses(Store& store) {
  std::vector<Index::Record> records;
  for (const ItemId& pin : store.lease().pins()) {
    if (pin.first < RecordKind::Blob) records.push_back({use_key(pin), std::to_string(now() / kHour)});
  }
  store.index().put_all(RecordKind::Used, records);
}

GcScan::GcScan(Store& store, VerifyMode verify_mode) {
  CensusTaker taker(store, *this);
  taker.list_bytes();
  if (verify_mode == VerifyMode::Hashes) taker.verify_all();
  taker.list_images();
  taker.list_records();
  taker.list_users();
  for (Item& item : items) {
    std::ranges::sort(item.holds);
    item.holds.erase(std::unique(item.holds.begin(), item.holds.end()), item.holds.end());
  }
}

}  // namespace slipway::store
