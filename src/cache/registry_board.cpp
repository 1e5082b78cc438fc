// Uploads and downloads the manifests that hold bulletins.

#include "cache/registry_board.hpp"

#include "base/parallel.hpp"
#include "base/units.hpp"
#include "cache/entry_manifest.hpp"
#include "image/manifest.hpp"
#include "registry/errors.hpp"

namespace slipway::cache {
namespace {

constexpr const char* kBulletinAnnotation = "slipway.cache.bulletin";
constexpr std::chrono::milliseconds kRegistryBoardInterval{1000};
// More requests at once hide more of a registry's latency, but are more likely to meet its rate limit.
constexpr unsigned kParallelBulletinReads = 8;

}  // namespace

std::string RegistryBoard::tag_of(unsigned job) const {
  return cache_.tag_of(KeyHasher("bulletin 1").add("team", team_).add("job", job).finish());
}

void RegistryBoard::post(unsigned job, const std::string& text) {
  const image::Descriptor config = describe_bytes(kConfigMediaType, kConfigJson);
  if (!posted_manifest_) {
    image::SingleBlobSource source(kConfigJson);
    cache_.repository().put_blob(config, source);
  }

  // Some registries refuse a manifest without a layer.
  image::Document manifest{.media_type = std::string(image::kOciManifest),
                           .parts = {config},
                           .config = config,
                           .annotations = ManifestNotes{.written = now()}.to_annotations()};
  manifest.annotations[kBulletinAnnotation] = text;
  const std::string json = manifest.to_json();
  cache_.upload_manifest(tag_of(job), json);

  if (posted_manifest_) delete_replaced_manifest(*posted_manifest_);
  posted_manifest_ = Digest::of(json);
}

// A registry that forbids deletion keeps the untagged manifests until its own clean-up.
void RegistryBoard::delete_replaced_manifest(const Digest& manifest) {
  try {
    if (may_delete_) cache_.repository().delete_manifest(manifest.str());
  } catch (const registry::ResponseError&) {
    may_delete_ = false;
  }
}

void RegistryBoard::read_if_changed(unsigned job, LastRead& last) const {
  const std::string tag = tag_of(job);
  const registry::ManifestStatus status = cache_.repository().manifest_status(tag, registry::Role::Writer);
  if (status.digest && status.digest == last.manifest) return;

  try {
    const std::optional<std::string> json = cache_.download_manifest(tag, status);
    if (!json) return;
    last = {.manifest = status.digest,
            .text = image::Document::parse(*json).annotations[kBulletinAnnotation]};
  } catch (const Error& error) {
    // The job's next post replaces a damaged manifest.
    if (!shows_damage(error)) throw;
  }
}

std::vector<std::optional<std::string>> RegistryBoard::read(const std::vector<unsigned>& jobs) {
  for (const unsigned job : jobs) last_reads_.try_emplace(job);

  std::vector<std::optional<std::string>> texts(jobs.size());
  const auto read_nth = [&](size_t i) {
    LastRead& last = last_reads_.at(jobs[i]);
    read_if_changed(jobs[i], last);
    texts[i] = last.text;
  };
  parallel_for(jobs.size(), read_nth, kParallelBulletinReads);
  return texts;
}

std::chrono::milliseconds RegistryBoard::shortest_interval() const { return kRegistryBoardInterval; }

}  // namespace slipway::cache
