// Wraps predicates in in-toto statements, and lists the statements in an attestation manifest.

#include "exporter/attestation.hpp"

#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "image/documents.hpp"
#include "image/index.hpp"
#include "image/media_types.hpp"

namespace slipway::exporter {
namespace {

constexpr const char* kStatementType = "https://in-toto.io/Statement/v1";
constexpr const char* kStatementMediaType = "application/vnd.in-toto+json";
constexpr const char* kPredicateTypeAnnotation = "in-toto.io/predicate-type";
constexpr const char* kAttestationArtifactType = "application/vnd.docker.attestation.manifest.v1+json";
constexpr const char* kEmptyConfigMediaType = "application/vnd.oci.empty.v1+json";

image::Descriptor describe_attestation_blob(std::string_view media_type, const std::string& json) {
  return {.media_type = std::string(media_type), .digest = Digest::of(json), .size = json.size()};
}

Json statement_subjects(const image::Image& image, const std::vector<image::Reference>& names) {
  const Json digest{{"sha256", image.manifest.digest.hex()}};
  Json subjects = Json::array();
  for (const image::Reference& name : names) {
    subjects.push_back({{"name", package_url_of(name, image.config.platform)}, {"digest", digest}});
  }
  // in-toto reserves "_" for a subject without a name.
  if (names.empty()) subjects.push_back({{"name", "_"}, {"digest", digest}});
  return subjects;
}

image::Descriptor save_statement(store::Store& store, const Json& subjects, const Predicate& predicate) {
  const std::string statement = dump_json({{"_type", kStatementType},
                                           {"subject", subjects},
                                           {"predicateType", predicate.type},
                                           {"predicate", Json::parse(predicate.json)}});
  store.blobs().put(statement);

  image::Descriptor blob = describe_attestation_blob(kStatementMediaType, statement);
  blob.annotations[kPredicateTypeAnnotation] = predicate.type;
  return blob;
}

// No tool reads this config. Registries that know only images require a config with a diff id for each layer.
std::string placeholder_config(const std::vector<image::Descriptor>& statements) {
  std::vector<std::string> diff_ids;
  for (const image::Descriptor& statement : statements) diff_ids.push_back(statement.digest.str());
  return dump_json({{"architecture", "unknown"},
                    {"os", "unknown"},
                    {"config", Json::object()},
                    {"rootfs", {{"type", "layers"}, {"diff_ids", diff_ids}}}});
}

std::string with_artifact_members(const std::string& manifest_json, const image::Descriptor& subject) {
  Json manifest = Json::parse(manifest_json);
  manifest["artifactType"] = kAttestationArtifactType;
  manifest["subject"] = {
      {"mediaType", subject.media_type}, {"digest", subject.digest.str()}, {"size", subject.size}};
  return dump_json(manifest);
}

}  // namespace

std::optional<image::Image> make_attestation_manifest(store::Store& store, const Output& output,
                                                      const image::Image& image,
                                                      const std::vector<image::Reference>& names,
                                                      const std::vector<Predicate>& predicates) {
  if (predicates.empty()) return std::nullopt;

  image::Image attestations{.blobs = store.blob_source()};
  const Json subjects = statement_subjects(image, names);
  for (const Predicate& predicate : predicates)
    attestations.layers.push_back(save_statement(store, subjects, predicate));

  if (output.oci_artifact) {
    attestations.config_json = "{}";
    attestations.config_blob = describe_attestation_blob(kEmptyConfigMediaType, attestations.config_json);
  } else {
    attestations.config_json = placeholder_config(attestations.layers);
    attestations.config_blob = describe_attestation_blob(image::kOciConfig, attestations.config_json);
  }

  const image::Document manifest{.media_type = std::string(image::kOciManifest),
                                 .parts = attestations.layers,
                                 .config = attestations.config_blob};
  attestations.manifest_json = manifest.to_json();
  if (output.oci_artifact)
    attestations.manifest_json = with_artifact_members(attestations.manifest_json, image.manifest);

  image::Descriptor& entry = attestations.manifest;
  entry = describe_attestation_blob(image::kOciManifest, attestations.manifest_json);
  // No host has this platform, so no runtime takes the attestations for an image.
  entry.platform = {.os = "unknown", .architecture = "unknown"};
  entry.annotations = {{image::kReferenceTypeAnnotation, "attestation-manifest"},
                       {image::kReferenceDigestAnnotation, image.manifest.digest.str()}};
  return attestations;
}

std::string package_url_of(const image::Reference& name, const image::Platform& platform) {
  // The short name, as in "debian:12@sha256:...", without its digest and its tag.
  std::string repository = cut(name.familiar(), '@').before;
  if (!name.tag().empty()) repository.resize(repository.size() - name.tag().size() - 1);

  std::string url = "pkg:docker/" + replace_all(percent_encoded(repository), "%2F", "/");
  if (!name.tag().empty()) url += "@" + name.tag();
  url += "?";
  if (name.digest()) url += "digest=" + name.digest()->str() + "&";
  return url + "platform=" + percent_encoded(platform.str());
}

}  // namespace slipway::exporter
