// Splits the values of --cache-from and --cache-to into single caches, and sets BuildKit's own types aside.

#include "cli/cache_flags.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace slipway::cli {
namespace {

constexpr const char* kBucketCacheRemedy =
    "use type=registry,ref=NAME, or type=local with a directory that all builders see";

// A cache cannot change the image, so these types are no reason to refuse a build. Each has its remedy.
const std::map<std::string, std::string> kBuildKitCacheTypes{
    {"azblob", kBucketCacheRemedy},
    {"gha",
     "use type=registry,ref=NAME, or type=local with a directory that the workflow saves and restores"},
    {"inline", "use type=registry,ref=NAME in both --cache-to and --cache-from"},
    {"s3", kBucketCacheRemedy}};

bool is_cache_type_field(const std::string& field) { return lower(trim(field)).starts_with("type="); }

// Splits "NAME,NAME" and "type=...,type=...". Any other value is one cache.
std::vector<std::string> split_into_caches(const std::string& value) {
  if (value.find('=') == std::string::npos) return split(value, ',');

  const std::vector<std::string> fields = split_csv(value).value_or(std::vector<std::string>());
  const bool has_several_types = std::ranges::count_if(fields, is_cache_type_field) > 1;
  if (!has_several_types || !is_cache_type_field(fields.front())) return {value};

  std::vector<std::string> caches;
  for (const std::string& field : fields) {
    if (is_cache_type_field(field)) {
      caches.push_back(field);
    } else {
      caches.back() += "," + csv_field(field);
    }
  }
  return caches;
}

// Empty if the text has no type.
std::string cache_type_in(const std::string& text) {
  const std::vector<std::string> fields = split_csv(text).value_or(std::vector<std::string>());
  const auto field = std::ranges::find_if(fields, is_cache_type_field);
  if (field == fields.end()) return "";
  return cut(*field, '=').after.value_or("");
}

}  // namespace

std::vector<cache::Location> parse_cache_flags(const std::string& flag,
                                               const std::vector<std::string>& values,
                                               std::vector<Warning>& warnings) {
  std::vector<cache::Location> locations;
  for (const std::string& value : values) {
    for (const std::string& text : split_into_caches(value)) {
      if (trim(text).empty()) continue;

      const std::string type = cache_type_in(text);
      if (!kBuildKitCacheTypes.contains(type)) {
        locations.push_back(cache::Location::parse(flag, text));
        continue;
      }
      // The other fields are not shown, since they may hold a token or an access key.
      warnings.push_back(
          {.message = flag + " type=" + type + " is ignored, because Slipway has no such cache",
           .remedy = kBuildKitCacheTypes.at(type)});
    }
  }
  return locations;
}

}  // namespace slipway::cli
