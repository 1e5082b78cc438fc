// Reads ROCm's kpack archives of GPU code, and the section of a library that refers to those archives.
//
// A reference section is a MessagePack map:
//
//   {"kernel_name": NAME, "kpack_search_paths": [PATH, ...]}
//
// An archive starts with "KPAK", a version, and the offset of its index. The index is a MessagePack map too.
// It lists the targets under "gfx_arches", and has a nested map whose keys are "NAME#0", "NAME#1" and so on.

#include "gpu/kpack.hpp"

#include <nlohmann/json.hpp>

#include <map>

#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::gpu {
namespace {

constexpr uint64_t kArchiveHeaderSize = 16;
constexpr Field kArchiveVersion{.offset = 4, .width = 4};
constexpr Field kArchiveIndexOffset{.offset = 8, .width = 8};
constexpr uint64_t kSupportedArchiveVersion = 1;

// These limits bound the memory that a crafted file can take up.
constexpr uint64_t kMaxMessagePackSize = 16 * kMiB;
constexpr size_t kMaxStringsPerKey = 1000;
// The parser is recursive, so deep nesting would overflow the stack.
constexpr int kMaxNestingDepth = 16;

// The parts of a MessagePack map that the kpack readers need.
struct MapSummary {
  // The string value of each top-level key, or the strings directly inside the key's array or map.
  std::map<std::string, std::vector<std::string>> strings;
  // The keys of the maps directly inside the top-level map, without their "#<number>" suffixes.
  std::set<std::string> nested_keys;
};

// A SAX handler that fills a MapSummary. A callback stops the parser by returning false.
class MapSummariser final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit MapSummariser(MapSummary& summary) : summary_(summary) {}

  bool key(string_t& name) override {
    if (depth_ == 1) top_level_key_ = name;
    if (depth_ == 2) summary_.nested_keys.insert(cut(name, '#').before);
    return true;
  }

  bool string(string_t& value) override {
    if (depth_ > 2) return true;
    std::vector<std::string>& strings = summary_.strings[top_level_key_];
    if (strings.size() < kMaxStringsPerKey) strings.push_back(value);
    return true;
  }

  bool start_object(size_t /*size*/) override { return enter(); }
  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  // Values of other types are ignored.
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  bool enter() {
    ++depth_;
    return depth_ < kMaxNestingDepth;
  }

  bool leave() {
    --depth_;
    return depth_ >= 0;
  }

  MapSummary& summary_;
  int depth_ = 0;  // 1 inside the top-level map
  std::string top_level_key_;
};

// Returns nullopt unless `data` starts with valid MessagePack. Other bytes may follow the MessagePack value.
std::optional<MapSummary> summarise_map(const FileBytes& data) {
  MapSummary summary;
  MapSummariser handler(summary);
  const bool is_valid = nlohmann::json::sax_parse(data.read(0, kMaxMessagePackSize), &handler,
                                                  nlohmann::json::input_format_t::msgpack, /*strict=*/false);
  if (!is_valid) return std::nullopt;
  return summary;
}

}  // namespace

std::optional<KpackReference> read_kpack_reference(const FileBytes& section) {
  std::optional<MapSummary> reference = summarise_map(section);
  if (!reference) return std::nullopt;

  const std::vector<std::string>& kernel_names = reference->strings["kernel_name"];
  if (kernel_names.size() != 1) return std::nullopt;
  return KpackReference{.kernel_name = kernel_names.front(),
                        .search_paths = reference->strings["kpack_search_paths"]};
}

std::optional<KpackArchive> read_kpack_archive(const FileBytes& file) {
  const std::string header = file.read(0, kArchiveHeaderSize);
  if (read_field(header, kArchiveVersion) != kSupportedArchiveVersion) return std::nullopt;

  std::optional<MapSummary> index = summarise_map(file.part(read_field(header, kArchiveIndexOffset)));
  if (!index) return std::nullopt;

  const std::vector<std::string>& targets = index->strings["gfx_arches"];
  if (targets.empty()) return std::nullopt;
  return KpackArchive{.targets = targets, .kernel_names = index->nested_keys};
}

}  // namespace slipway::gpu
