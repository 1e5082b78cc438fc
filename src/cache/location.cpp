#include "cache/location.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::cache {
namespace {

constexpr const char* kShapes =
    "write type=local,dest=FOLDER, type=local,src=FOLDER or type=registry,ref=NAME";

std::map<std::string, std::string> read_cache_fields(const std::string& text) {
  if (text.find('=') == std::string::npos) return {{"type", "registry"}, {"ref", text}};
  const auto list = split_csv(text);
  if (!list) throw Error(Fault::Input, "its double quotes do not match");
  std::map<std::string, std::string> fields;
  for (const std::string& field : *list) {
    const auto [written, value] = cut(field, '=');
    const std::string key = lower(trim(written));
    if (!value) throw Error(Fault::Input, quote(field) + " is not KEY=VALUE").remedy(kShapes);
    fields[key == "dest" ? "src" : key] = *value;
  }
  return fields;
}

void refuse_unknown_keys(const std::map<std::string, std::string>& fields) {
  static const std::vector<std::string> keys = split(
      "type src dest ref mounts first registry.insecure mode ignore-error compression compression-level "
      "force-compression oci-mediatypes image-manifest",
      ' ');
  for (const auto& [key, value] : fields) {
    if (std::ranges::find(keys, key) == keys.end())
      throw Error(Fault::Input, "it has no key " + quote(key)).remedy(suggest(key, keys, kShapes));
  }
}

Location read_location(const std::string& text) {
  std::map<std::string, std::string> fields = read_cache_fields(text);
  const auto is_on = [&](const std::string& key) {
    if (const auto value = fields[key].empty() ? false : parse_bool(fields[key])) return *value;
    throw Error(Fault::Input, key + " must be true or false, not " + quote(fields[key]));
  };
  Location location{
      .insecure = is_on("registry.insecure"), .mounts = is_on("mounts"), .is_first = is_on("first")};
  const std::string type = fields["type"];
  if (type != "local" && type != "registry")
    throw Error(Fault::Input,
                type.empty() ? "it has no type" : "the type " + quote(type) + " is not supported")
        .remedy(kShapes);
  refuse_unknown_keys(fields);
  if (fields[type == "local" ? "src" : "ref"].empty())
    throw Error(Fault::Input, "it names no place").remedy(kShapes);
  if (type == "local") location.folder = (fs::absolute(fields["src"]) / "").lexically_normal().parent_path();
  if (type == "registry") location.name = image::parse_tag(fields["ref"]);
  return location;
}

}  // namespace

Location Location::parse(const std::string& flag, const std::string& text) {
  try {
    return read_location(text);
  } catch (Error& error) {
    error.prefix(flag + " " + quote(text));
    throw;
  }
}

std::string Location::flag_value() const {
  const std::string place = name ? "type=registry,ref=" + name->str()
                                 : "type=local,\"src=" + replace_all(folder.string(), "\"", "\"\"") + "\"";
  return place + (insecure ? ",registry.insecure=true" : "") + (mounts ? ",mounts=true" : "");
}

}  // namespace slipway::cache
