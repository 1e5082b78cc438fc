#include "cache/location.hpp"

#include "base/error.hpp"
#include "base/flag_fields.hpp"
#include "base/text.hpp"

namespace slipway::cache {
namespace {

constexpr const char* kShapes = "write type=local,dest=DIR, type=local,src=DIR or type=registry,ref=NAME";

Location read_location(const std::string& text) {
  if (text.find('=') == std::string::npos) return {.name = image::parse_tag(text)};
  FlagFields fields(text);
  const std::string type = fields.take("type").value_or("");
  if (type != "local" && type != "registry")
    throw Error(Fault::Input,
                type.empty() ? "it has no type" : "the type " + quote(type) + " is not supported")
        .remedy(kShapes);
  Location location{.insecure = fields.take_bool("registry.insecure").value_or(false),
                    .mounts = fields.take_bool("mounts").value_or(false),
                    .is_first = fields.take_bool("first").value_or(false)};
  const std::string place = type == "local" ? fields.take("dest").value_or(fields.take("src").value_or(""))
                                            : fields.take("ref").value_or("");
  for (const char* idle : {"mode", "ignore-error", "compression", "compression-level", "force-compression",
                           "oci-mediatypes", "image-manifest", "tag", "digest"})
    fields.take(idle);
  fields.refuse_rest(type);
  if (place.empty()) throw Error(Fault::Input, "it names no place").remedy(kShapes);
  if (type == "local") location.directory = (fs::absolute(place) / "").lexically_normal().parent_path();
  if (type == "registry") location.name = image::parse_tag(place);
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
  const std::string place =
      name ? "type=registry,ref=" + name->str() : "type=local," + csv_field("src=" + directory.string());
  return place + (insecure ? ",registry.insecure=true" : "") + (mounts ? ",mounts=true" : "");
}

}  // namespace slipway::cache
