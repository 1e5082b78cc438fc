#include "gpu/kpack.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::gpu {
namespace {

// Gathers the strings of a MessagePack map by its top keys, and the keys below them. The parser recurses, so
// depth is bounded here.
class Gatherer final : public nlohmann::json_sax<nlohmann::json> {
 public:
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(size_t /*size*/) override { return ++depth_ < 16; }
  bool start_array(size_t /*size*/) override { return ++depth_ < 16; }
  bool end_object() override { return depth_-- > 0; }
  bool end_array() override { return depth_-- > 0; }
  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

  bool string(string_t& value) override {
    if (depth_ <= 2 && strings[top_].size() < 1000) strings[top_].push_back(value);
    return true;
  }
  bool key(string_t& value) override {
    if (depth_ == 1) top_ = value;
    if (depth_ == 2) inner_keys.insert(cut(value, '#').before);
    return true;
  }
  bool read(const FileBytes& data) {
    return nlohmann::json::sax_parse(data.read(0, 16 * kMiB), this, nlohmann::json::input_format_t::msgpack,
                                     false);
  }

  std::map<std::string, std::vector<std::string>> strings;
  std::set<std::string> inner_keys;

 private:
  int depth_ = 0;
  std::string top_;
};

}  // namespace

std::optional<KpackReference> read_kpack_reference(const FileBytes& section) {
  Gatherer map;
  if (!map.read(section) || map.strings["kernel_name"].size() != 1) return std::nullopt;
  return KpackReference{map.strings["kernel_name"][0], map.strings["kpack_search_paths"]};
}

std::optional<KpackArchive> read_kpack_archive(const FileBytes& file) {
  const std::string header = file.read(0, 16);
  Gatherer map;
  if (number_at(header, 4, 4) != 1 || !map.read(file.part(number_at(header, 8, 8))) ||
      map.strings["gfx_arches"].empty())
    return std::nullopt;
  return KpackArchive{map.strings["gfx_arches"], map.inner_keys};
}

}  // namespace slipway::gpu
