// Reads and writes the entries of a shared build cache in a registry, and adapts to the registry's answers:
// denials for a repository that does not exist yet, limits on pulls, immutable tags and damaged blobs.

#include "cache/registry_storage.hpp"

#include "base/encoding.hpp"
#include "base/units.hpp"
#include "cache/entry_manifest.hpp"
#include "cache/registry_board.hpp"
#include "cache/registry_compiles.hpp"
#include "image/manifest.hpp"

namespace slipway::cache {
namespace {

// GitLab's registry accepts 200 references in a manifest. A higher limit would merge fewer packs, and so
// store fewer large files twice. But an entry that a registry refuses has to be packed and uploaded again.
constexpr size_t kMostPacksInRegistry = 190;

// A blob of at most this size is checked by a download, which finds corruption too, and takes little longer
// than asking for the blob's size. A higher limit finds more corruption, but slows down cached builds.
constexpr uint64_t kLargestBlobCheckedWhole = 256 * kKiB;

// A use is recorded only if the last known use is older than this. A shorter time orders the entries more
// exactly for pruning, but lets more builds add a tag to the repository.
constexpr int64_t kUseResolution = 3600 * kNanosecondsPerSecond;

}  // namespace

size_t RegistryStorage::pack_limit() const { return kMostPacksInRegistry; }

Digest RegistryStorage::memo_key(const Digest& name) const {
  return KeyHasher("registry cache memo 1").add("cache", cache_.identity()).add("name", name).finish();
}

// Returns an empty memo for an unknown entry.
RegistryStorage::Memo RegistryStorage::recall(const Digest& name) {
  const std::optional<std::string> record = index_.get(store::RecordKind::Shortcut, memo_key(name).bytes());
  if (!record) return {};
  Decoder in(*record);
  return {.manifest = std::string(in.text()), .known_use = static_cast<int64_t>(in.number())};
}

void RegistryStorage::remember(const Digest& name, const Memo& memo) {
  index_.put(store::RecordKind::Shortcut, memo_key(name).bytes(),
             Encoder().text(memo.manifest).number(memo.known_use).bytes());
}

// Some registries deny that a repository may be read for as long as the repository does not exist.
// So a denial means an absent entry if this build is allowed to create the repository.
registry::ManifestStatus RegistryStorage::status_of(const Digest& name) {
  const std::string tag = cache_.tag_of(name);
  if (is_writer_) {
    try {
      return cache_.repository().manifest_status(tag, registry::Role::Writer);
    } catch (const registry::ResponseError& error) {
      if (!registry::is_denial(error.status())) throw;
    }
    if (can_push()) return {.state = registry::ManifestStatus::State::Absent};
    is_writer_ = false;  // the account may still be allowed to read
  }
  return cache_.repository().manifest_status(tag, registry::Role::Reader);
}

bool RegistryStorage::can_push() {
  return can_push_.get([&] {
    try {
      cache_.repository().check_push();
      return true;
    } catch (const registry::ResponseError&) {
      return false;
    }
  });
}

std::optional<std::string> RegistryStorage::find_manifest(const Digest& name) {
  const registry::ManifestStatus status = status_of(name);
  if (status.digest) {
    Memo memo = recall(name);
    const bool has_same_size = status.size.value_or(memo.manifest.size()) == memo.manifest.size();
    if (has_same_size && Digest::of(memo.manifest) == *status.digest) return std::move(memo.manifest);
  }

  std::optional<std::string> manifest = download_manifest(name, status);
  if (!manifest) return std::nullopt;
  const ManifestNotes notes = ManifestNotes::of(image::Document::parse(*manifest));
  remember(name, {.manifest = *manifest, .known_use = notes.written.value_or(0)});
  return manifest;
}

// A limit on pulls lasts for hours, so only the first download that meets the limit waits and retries.
std::optional<std::string> RegistryStorage::download_manifest(const Digest& name,
                                                              const registry::ManifestStatus& status) {
  if (status.state == registry::ManifestStatus::State::Present) {
    const std::lock_guard lock(mutex_);
    if (pull_limit_error_) throw registry::ResponseError(*pull_limit_error_);
  }

  try {
    return cache_.download_manifest(cache_.tag_of(name), status);
  } catch (const registry::ResponseError& error) {
    const std::lock_guard lock(mutex_);
    if (error.status() == registry::kTooManyRequests) pull_limit_error_ = error;
    throw;
  } catch (const Error& error) {
    if (shows_damage(error)) has_seen_damage_ = true;
    throw;
  }
}

void RegistryStorage::put_manifest(const Digest& name, const std::string& manifest) {
  using Reason = EntryRefused::Reason;
  try {
    cache_.upload_manifest(cache_.tag_of(name), manifest);
  } catch (const registry::ResponseError& error) {
    const int status = error.status();
    if (status == registry::kUnauthorized || status == registry::kTooManyRequests) throw;
    if (status >= registry::kInternalServerError) throw EntryRefused(Reason::Other, error);

    // The registry may have removed a blob since this build saw the blob.
    {
      const std::lock_guard lock(mutex_);
      present_blobs_.clear();
    }
    if (is_tag_immutable(name, manifest, status)) throw EntryRefused(Reason::ImmutableTag, error);
    throw EntryRefused(Reason::Manifest, Error(Fault::Host, error.what()));
  }
  remember(name, {.manifest = manifest, .known_use = now()});
}

// Some registries answer with status 400 both to an immutable tag and to a manifest that is too large.
// The size is not to blame if the tag has a manifest with as many layers.
bool RegistryStorage::is_tag_immutable(const Digest& name, const std::string& refused_manifest, int status) {
  if (status_of(name).state == registry::ManifestStatus::State::Absent) return false;
  if (status == registry::kConflict || status == registry::kPreconditionFailed) return true;

  try {
    const std::optional<std::string> existing = find_manifest(name);
    if (!existing) return false;
    return image::Document::parse(*existing).parts.size() >=
           image::Document::parse(refused_manifest).parts.size();
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    return false;
  }
}

bool RegistryStorage::put_blob(const image::Descriptor& blob, image::BlobSource& source) {
  try {
    // A registry that has a digest ignores an upload of that digest, even if the stored bytes are corrupt.
    // Downloading a large blob to find that out is worthwhile only in a cache that is known to have damage.
    const bool existed = cache_.repository().put_blob(blob, source) == registry::BlobPushResult::Existed;
    if (existed && has_seen_damage_) return verify(blob);
    if (existed) return still_has(blob);
  } catch (const registry::ResponseError& error) {
    const int status = error.status();
    const bool concerns_blob = status == registry::kBadRequest || status == registry::kContentTooLarge ||
                               status == registry::kRangeNotSatisfiable;
    if (concerns_blob) throw EntryRefused(EntryRefused::Reason::Other, error);
    throw;
  }
  mark_present(blob.digest);
  return true;
}

std::unique_ptr<Reader> RegistryStorage::open(const image::Descriptor& blob) {
  return cache_.repository().open(blob);
}

bool RegistryStorage::still_has(const image::Descriptor& blob) {
  std::unique_lock lock(mutex_);
  if (present_blobs_.contains(blob.digest)) return true;
  lock.unlock();

  // A response to HEAD does not tell a missing blob from a denial, so a download confirms every doubt.
  if (blob.size <= kLargestBlobCheckedWhole || !cache_.repository().has_whole_blob(blob)) return verify(blob);
  mark_present(blob.digest);
  return true;
}

bool RegistryStorage::verify(const image::Descriptor& blob) {
  try {
    NullWriter nowhere;
    copy(*image::open_verified(*this, blob), nowhere);
  } catch (const Error& error) {
    if (shows_damage(error)) return false;
    // An account that may push but not pull has to trust the registry.
    const auto* refusal = dynamic_cast<const registry::ResponseError*>(&error);
    if (refusal == nullptr || !registry::is_denial(refusal->status())) throw;
  }
  mark_present(blob.digest);
  return true;
}

void RegistryStorage::mark_present(const Digest& blob) {
  const std::lock_guard lock(mutex_);
  present_blobs_.insert(blob);
}

void RegistryStorage::mark_damaged(const Digest& blob) {
  has_seen_damage_ = true;
  const std::lock_guard lock(mutex_);
  present_blobs_.erase(blob);
}

void RegistryStorage::note_use(const Digest& name) {
  if (!is_writer_ || recall(name).known_use > now() - kUseResolution) return;
  const std::lock_guard lock(mutex_);
  unsaved_uses_[name] = now();
}

void RegistryStorage::save_uses() {
  std::unique_lock lock(mutex_);
  const UseTimes uses = std::exchange(unsaved_uses_, {});
  lock.unlock();
  if (uses.empty()) return;

  cache_.write_use_log(uses);
  for (const auto& [name, time] : uses)
    remember(name, {.manifest = recall(name).manifest, .known_use = time});
}

std::unique_ptr<CompileStorage> RegistryStorage::open_compiles(store::Store& store, DamageHandler on_damage) {
  return std::make_unique<RegistryCompiles>(*this, store, std::move(on_damage));
}

std::unique_ptr<BulletinBoard> RegistryStorage::open_board(const Digest& team) {
  return std::make_unique<RegistryBoard>(cache_, team);
}

// As in status_of(), a denial means no tags if this build is allowed to create the repository.
std::vector<std::string> RegistryStorage::list_tags() {
  try {
    return cache_.repository().list_tags();
  } catch (const registry::ResponseError& error) {
    if (!registry::is_denial(error.status()) || !is_writer_ || !can_push()) throw;
    return {};
  }
}

void RegistryStorage::note_use_of_pack(const Digest& name, int64_t written) {
  if (written <= now() - kUseResolution) note_use(name);
}

}  // namespace slipway::cache
