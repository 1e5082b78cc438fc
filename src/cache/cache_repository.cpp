// Names the tags of a shared build cache in a registry, and transfers the cache's manifests and use logs.
//
// A use log is an OCI manifest with one layer. Each line of the layer has the name of an entry, a space, and
// the time of the entry's last use.

#include "cache/cache_repository.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "cache/entry_manifest.hpp"
#include "image/documents.hpp"
#include "image/manifest.hpp"
#include "registry/errors.hpp"

namespace slipway::cache {
namespace {

// A tag has at most 128 characters. "-v1-" and the 64 hex digits of an entry's name leave this many for the
// tag that the user gave.
constexpr size_t kLongestUserTag = 60;
// The tag of an index of compile results leaves less room for the user's tag. A longer user's tag is cut, and
// its end is replaced by some digits of its hash.
constexpr size_t kLongestUserTagInCompileIndex = 40;
constexpr size_t kTagHashDigits = 8;

constexpr std::string_view kUseLogMediaType = "application/vnd.slipway.cache.uses.v1";
constexpr size_t kUseLogIdBytes = 12;
// Bounds the memory that reading a hostile log can take. The size allows for about three million entries.
constexpr uint64_t kLargestUseLog = 256 * kMiB;

std::shared_ptr<registry::Repository> repository_of(const Location& location,
                                                    registry::Registries& registries) {
  if (location.insecure) return registries.repository(*location.name, registry::Security::Insecure);
  return registries.repository(*location.name, registry::Security::Verified);
}

std::string shorten_for_compile_index(const std::string& tag) {
  if (tag.size() <= kLongestUserTagInCompileIndex) return tag;
  const std::string hash = Digest::of(tag.substr(0, kLongestUserTag)).hex().substr(0, kTagHashDigits);
  return tag.substr(0, kLongestUserTagInCompileIndex - kTagHashDigits) + hash;
}

UseTimes parse_use_log(const std::string& text) {
  UseTimes uses;
  for (const std::string& line : split(text, '\n')) {
    const Cut fields = cut(line, ' ');
    const std::optional<Digest> name = Digest::try_parse(fields.before);
    const std::optional<int64_t> time = parse_number<int64_t>(fields.after.value_or(""));
    if (name && time) uses[*name] = *time;
  }
  return uses;
}

}  // namespace

bool shows_damage(const Error& error) {
  if (const auto* refusal = dynamic_cast<const registry::ResponseError*>(&error)) {
    return refusal->status() == registry::kNotFound || refusal->status() == registry::kInternalServerError;
  }
  if (dynamic_cast<const registry::CorruptManifestError*>(&error) != nullptr) return true;
  // An input error with a source location is about a configuration file, and not about downloaded data.
  return error.fault() == Fault::Input && !error.place();
}

CacheRepository::CacheRepository(const Location& location, registry::Registries& registries)
    : repository_(repository_of(location, registries)),
      entry_prefix_(location.name->tag().substr(0, kLongestUserTag) + "-v1-"),
      use_log_prefix_(location.name->tag().substr(0, kLongestUserTag) + "-used1-"),
      compile_index_prefix_(shorten_for_compile_index(location.name->tag()) + "-cc1-"),
      identity_(location.name->unversioned() + ":" + entry_prefix_) {}

std::optional<Digest> CacheRepository::name_in(const std::string& tag) const {
  if (!tag.starts_with(entry_prefix_)) return std::nullopt;
  return Digest::try_parse("sha256:" + tag.substr(entry_prefix_.size()));
}

bool CacheRepository::is_use_log(const std::string& tag) const {
  return tag.starts_with(use_log_prefix_) && tag.size() == use_log_prefix_.size() + 2 * kUseLogIdBytes;
}

std::optional<std::string> CacheRepository::download_manifest(const std::string& tag,
                                                              const registry::ManifestStatus& status) const {
  using State = registry::ManifestStatus::State;
  if (status.state == State::Absent) return std::nullopt;
  if (status.state == State::Unreadable) {
    throw Error(Fault::Input, "the manifest of " + tag + " is damaged: the registry cannot read it");
  }

  try {
    // A mirror may have an older manifest under the tag, but not under the digest.
    if (status.digest) return repository_->get_manifest(status.digest->str()).json;
    return repository_->get_manifest(tag).json;
  } catch (const Error& error) {
    if (!shows_damage(error)) throw;
    const auto* refusal = dynamic_cast<const registry::ResponseError*>(&error);
    if (refusal != nullptr && refusal->status() == registry::kNotFound) return std::nullopt;
    throw Error(Fault::Input, fmt::format("the manifest of {} is damaged: {}", tag, error.what()));
  }
}

void CacheRepository::upload_manifest(const std::string& tag, const std::string& manifest) const {
  repository_->put_new_manifest(tag, {describe_bytes(image::kOciManifest, manifest), manifest});
}

void CacheRepository::write_use_log(const UseTimes& uses) const {
  const auto upload = [&](std::string_view media_type, const std::string& bytes) {
    image::Descriptor blob = describe_bytes(media_type, bytes);
    image::SingleBlobSource source(bytes);
    repository_->put_blob(blob, source);
    return blob;
  };

  std::string text;
  for (const auto& [name, time] : uses) text += fmt::format("{} {}\n", name.str(), time);

  // The annotation keeps two logs from having one digest, which would let a deletion remove both.
  const std::string tag = use_log_prefix_ + random_hex(kUseLogIdBytes);
  const image::Document manifest{.media_type = std::string(image::kOciManifest),
                                 .parts = {upload(kUseLogMediaType, text)},
                                 .config = upload(kConfigMediaType, kConfigJson),
                                 .annotations = {{image::kTagAnnotation, tag}}};
  upload_manifest(tag, manifest.to_json());
}

UseTimes CacheRepository::read_use_log(const std::string& tag) const {
  try {
    const std::optional<std::string> manifest =
        download_manifest(tag, repository_->manifest_status(tag, registry::Role::Writer));
    if (!manifest) return {};
    const std::vector<image::Descriptor> layers = image::Document::parse(*manifest).parts;
    if (layers.empty()) return {};
    return parse_use_log(image::open_verified(*repository_, layers.front())->read_all(kLargestUseLog, tag));
  } catch (const Error& error) {
    if (!shows_damage(error)) throw;
    return {};
  }
}

}  // namespace slipway::cache
