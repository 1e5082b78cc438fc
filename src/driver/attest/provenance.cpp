// Writes SLSA provenance of version 1 or 0.2. Where the specification leaves a field to the builder, the
// field has the name and the shape that BuildKit gives it, so that existing policies can read the field.

#include "driver/attest/provenance.hpp"

#include <nlohmann/json.hpp>

#include <map>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "driver/slim/slim_record.hpp"
#include "plan/arguments.hpp"

namespace slipway::driver {
namespace {

// These two URIs only identify. Nothing needs to exist at them.
constexpr const char* kSlsaBuildType = "urn:slipway:build:1";
constexpr const char* kDefaultBuilderId = "urn:slipway:builder";

class ProvenanceWriter {
 public:
  ProvenanceWriter(const BuildRequest& request, const BuildRecord& record, const PublicText& public_text)
      : request_(request),
        options_(request.attestations.provenance.value()),
        record_(record),
        public_(public_text) {}

  Json version_1() const {
    Json source = config_source();
    source["path"] = public_.of(record_.file_name);

    Json metadata{{"startedOn", format_time(record_.start_time)},
                  {"finishedOn", format_time(record_.end_time)}};
    metadata["buildkit_reproducible"] = options_.is_reproducible;
    // A RUN may download anything, so the list of dependencies is never known to be complete.
    metadata["buildkit_completeness"] = {{"request", is_full_request()}, {"resolvedDependencies", false}};
    if (record_.checkout) metadata["buildkit_metadata"]["vcs"] = vcs();

    Json builder{{"id", builder_id()}};
    builder["version"]["slipway"] = SLIPWAY_VERSION;

    Json provenance;
    Json& definition = provenance["buildDefinition"];
    definition["buildType"] = kSlsaBuildType;
    definition["externalParameters"] = {{"configSource", source}, {"request", parameters()}};
    definition["internalParameters"]["builderPlatform"] = image::Platform::host().str();
    definition["resolvedDependencies"] = dependencies();
    provenance["runDetails"] = {{"builder", builder}, {"metadata", metadata}};
    return provenance;
  }

  Json version_0_2() const {
    Json source = config_source();
    source["entryPoint"] = public_.of(record_.file_name);

    Json metadata{{"buildStartedOn", format_time(record_.start_time)},
                  {"buildFinishedOn", format_time(record_.end_time)}};
    metadata["reproducible"] = options_.is_reproducible;
    metadata["completeness"] = {
        {"parameters", is_full_request()}, {"environment", true}, {"materials", false}};
    if (record_.checkout) metadata["https://mobyproject.org/buildkit@v1#metadata"]["vcs"] = vcs();

    Json provenance{{"buildType", kSlsaBuildType}, {"materials", dependencies()}, {"metadata", metadata}};
    provenance["builder"]["id"] = builder_id();
    provenance["invocation"] = {{"configSource", source}, {"parameters", parameters()}};
    provenance["invocation"]["environment"]["platform"] = image::Platform::host().str();
    return provenance;
  }

 private:
  bool is_full_request() const { return options_.mode == ProvenanceRequest::Mode::Max; }

  std::string builder_id() const {
    if (options_.builder_id.empty()) return kDefaultBuilderId;
    return public_.of(options_.builder_id);
  }

  // Only a commit without local changes is the source of the build file.
  Json config_source() const {
    Json source = Json::object();
    if (!record_.checkout || record_.checkout->is_dirty || !record_.is_file_in_checkout) return source;
    if (!record_.checkout->source.empty()) source["uri"] = public_.of(record_.checkout->source);
    source["digest"]["gitCommit"] = record_.checkout->commit;
    return source;
  }

  Json vcs() const {
    Json fields{{"revision", record_.checkout->revision()}};
    if (!record_.checkout->source.empty()) fields["source"] = public_.of(record_.checkout->source);
    return fields;
  }

  Json parameters() const {
    Json fields{{"frontend", record_.is_stack ? "stack" : "dockerfile.v0"}};
    Json& args = fields["args"] = Json::object();
    if (!record_.target.empty()) args["target"] = record_.target;
    if (!request_.slim.gpus.empty()) args["slim"] = names_of_gpus(request_.slim);
    if (!request_.slim.also.empty()) args["slim-also"] = public_.of(join(request_.slim.also, ","));
    if (!is_full_request()) return fields;

    // A proxy changes nothing in the image, and its address is the site's own business.
    for (const auto& [name, value] : request_.plan.build_args) {
      if (!plan::is_proxy_argument(name)) args["build-arg:" + name] = public_.of_value(name, value);
    }
    for (const auto& [name, value] : request_.plan.labels)
      args["label:" + name] = public_.of_value(name, value);
    for (const SecretSource& secret : request_.host.secrets) fields["secrets"].push_back({{"id", secret.id}});
    for (const SshSource& agent : request_.host.ssh) fields["ssh"].push_back({{"id", agent.id}});
    return fields;
  }

  // Sorted, and without duplicates.
  Json dependencies() const {
    std::map<std::string, Json> by_text;
    for (const Dependency& dependency : record_.dependencies) {
      Json entry = Json::object();
      if (!dependency.uri.empty()) entry["uri"] = public_.of(dependency.uri);
      if (!dependency.name.empty()) entry["name"] = public_.of(dependency.name);
      if (!dependency.digest.empty()) entry["digest"] = dependency.digest;
      if (!dependency.accepted_sha256.empty()) entry["annotations"]["sha256"] = dependency.accepted_sha256;
      by_text.emplace(string_at(entry, "uri") + "\n" + dump_json(entry), entry);
    }

    Json list = Json::array();
    for (const auto& [text, entry] : by_text) list.push_back(entry);
    return list;
  }

  const BuildRequest& request_;
  const ProvenanceRequest& options_;
  const BuildRecord& record_;
  const PublicText& public_;
};

}  // namespace

exporter::Predicate make_provenance(const BuildRequest& request, const BuildRecord& record,
                                    const PublicText& public_text) {
  const ProvenanceWriter writer(request, record, public_text);
  if (request.attestations.provenance->version == ProvenanceRequest::SlsaVersion::V0_2) {
    return {.type = "https://slsa.dev/provenance/v0.2", .json = dump_json(writer.version_0_2())};
  }
  return {.type = "https://slsa.dev/provenance/v1", .json = dump_json(writer.version_1())};
}

}  // namespace slipway::driver
