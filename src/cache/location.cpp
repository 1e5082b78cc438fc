// Parses and formats the values of --cache-from and --cache-to, in the syntax of buildx.

#include "cache/location.hpp"

#include "base/error.hpp"
#include "base/flag_fields.hpp"
#include "base/text.hpp"

namespace slipway::cache {
namespace {

constexpr const char* kSyntaxHint = "write type=local,dest=DIR, type=local,src=DIR or type=registry,ref=NAME";

// Keys of buildx that have no effect here. They are accepted so that existing command lines keep working.
constexpr const char* kIgnoredKeys[] = {"mode",
                                        "ignore-error",
                                        "compression",
                                        "compression-level",
                                        "force-compression",
                                        "oci-mediatypes",
                                        "image-manifest",
                                        "tag",
                                        "digest"};

// Returns "local" or "registry".
std::string take_type(FlagFields& fields) {
  std::string type = fields.take("type").value_or("");
  if (type.empty()) throw Error(Fault::Input, "the value has no type").remedy(kSyntaxHint);
  if (type != "local" && type != "registry") {
    throw Error(Fault::Input, "the type " + quote(type) + " is not supported").remedy(kSyntaxHint);
  }
  return type;
}

// Both keys work with both flags. If both are present, "dest" wins.
std::string take_directory(FlagFields& fields) {
  const std::optional<std::string> dest = fields.take("dest");
  const std::optional<std::string> src = fields.take("src");
  if (dest) return *dest;
  return src.value_or("");
}

// Makes "cache", "./cache" and "cache/" the same path, so that is_same_cache() can compare them.
fs::path normalize_directory(const fs::path& directory) {
  const fs::path with_trailing_slash = (fs::absolute(directory) / "").lexically_normal();
  return with_trailing_slash.parent_path();
}

Location parse_flag_value(const std::string& text) {
  // As in buildx, a bare image name means a cache in a registry.
  const bool has_fields = text.find('=') != std::string::npos;
  if (!has_fields) return {.name = image::parse_tag(text)};

  FlagFields fields(text);
  const std::string type = take_type(fields);
  const bool is_local = type == "local";

  Location location;
  location.insecure = fields.take_bool("registry.insecure").value_or(false);
  location.mounts = fields.take_bool("mounts").value_or(false);
  location.is_first = fields.take_bool("first").value_or(false);
  const std::string place = is_local ? take_directory(fields) : fields.take("ref").value_or("");
  for (const char* key : kIgnoredKeys) fields.take(key);

  // Unknown keys are reported first, since a misspelt key is the likely cause of a missing directory or image
  // name.
  fields.reject_unknown_keys(type);
  if (place.empty()) throw Error(Fault::Input, "the value names no place for the cache").remedy(kSyntaxHint);

  if (is_local) {
    location.directory = normalize_directory(place);
  } else {
    location.name = image::parse_tag(place);
  }
  return location;
}

}  // namespace

Location Location::parse(const std::string& flag, const std::string& text) {
  try {
    return parse_flag_value(text);
  } catch (Error& error) {
    error.prefix(flag + " " + quote(text));
    throw;
  }
}

std::string Location::flag_value() const {
  std::string value;
  if (name) {
    value = "type=registry,ref=" + name->str();
  } else {
    value = "type=local," + csv_field("src=" + directory.string());
  }
  if (insecure) value += ",registry.insecure=true";
  if (mounts) value += ",mounts=true";
  return value;
}

std::string Location::display_name() const {
  if (name) return name->familiar();
  return directory.string();
}

bool Location::is_same_cache(const Location& other) const {
  return directory == other.directory && name == other.name;
}

bool Destinations::includes(const Location& cache) const {
  if (!caches_) return true;
  return std::ranges::any_of(*caches_, [&](const Location& listed) { return listed.is_same_cache(cache); });
}

void Destinations::add(const Destinations& other) {
  if (!other.caches_) caches_.reset();
  if (!caches_ || !other.caches_) return;
  for (const Location& cache : *other.caches_) {
    if (!includes(cache)) caches_->push_back(cache);
  }
}

}  // namespace slipway::cache
