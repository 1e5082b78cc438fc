// Collects the facts for a build's provenance and SBOM.

#include "driver/attest/build_attestations.hpp"

#include <nlohmann/json.hpp>

#include "audit/formats.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "driver/attest/provenance.hpp"

namespace slipway::driver {
namespace {

constexpr const char* kSourceLabel = "org.opencontainers.image.source";
constexpr const char* kRevisionLabel = "org.opencontainers.image.revision";

// Whether the image lacks the label, or has only inherited the label from its base image.
bool lacks_own_label(const engine::BuiltStage& built, const std::string& key) {
  const auto label = built.config.labels.find(key);
  if (label == built.config.labels.end()) return true;
  if (!built.snapshot->image()) return false;

  const std::map<std::string, std::string>& base_labels = built.snapshot->image()->config.labels;
  return base_labels.contains(key) && base_labels.at(key) == label->second;
}

}  // namespace

BuildAttestations::BuildAttestations(const BuildRequest& request, Services& services,
                                     const Frontend& frontend, PlannedBuild& planned)
    : request_(request), services_(services), frontend_(frontend), planned_(planned), start_time_(now()) {
  if (request.attestations.provenance) checkout_ = find_checkout();
}

std::optional<git::Checkout> BuildAttestations::find_checkout() const {
  const Definition& definition = planned_.definition();
  const auto* directory = std::get_if<fs::path>(&definition.sources.context);
  if (directory == nullptr) return definition.remote_checkout;

  try {
    return git::describe_checkout(*directory);
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    services_.tasks.warn(
        {.message = std::string("the provenance names no source and no revision: ") + error.what(),
         .remedy = error.remedy()});
    return std::nullopt;
  }
}

std::optional<std::string> BuildAttestations::find_build_file_in_checkout() const {
  const Definition& definition = planned_.definition();
  const std::string& named = request_.file;
  if (!checkout_ || request_.inline_dockerfile || named == "-" || is_url(named)) return std::nullopt;

  if (const auto* directory = std::get_if<fs::path>(&definition.sources.context)) {
    return git::tracked_path_of(*directory, definition.build_file);
  }
  // With a git URL as the context, an absolute path may name a file on this machine.
  if (named.starts_with('/') && is_file(named)) return std::nullopt;
  return RootPath(definition.dockerfile.file_name).relative();
}

void BuildAttestations::add_source_labels(engine::BuiltStage& built) const {
  if (!checkout_) return;

  const auto set_label = [&](const std::string& key, const std::string& value) {
    if (request_.plan.labels.contains(key) || !lacks_own_label(built, key)) return;
    built.config.labels[key] = value;
    // The base image's repository must not stand beside this image's commit.
    if (value.empty()) built.config.labels.erase(key);
  };
  set_label(kSourceLabel, checkout_->source);
  set_label(kRevisionLabel, checkout_->revision());
}

std::vector<exporter::Predicate> BuildAttestations::predicates(const Target& target,
                                                               const engine::BuiltStage& built,
                                                               const BuildAudit& audit,
                                                               const exporter::Exporter& exporter) const {
  const AttestationRequest& wanted = request_.attestations;
  if (!wanted.provenance && !wanted.sbom) return {};
  if (!exporter.writes_image()) {
    services_.tasks.warn({.message = "no attestation is written, because no output is an image",
                          .remedy = "add -t NAME, --push or an output of type=oci"});
    return {};
  }

  std::optional<int64_t> source_date;
  if (exporter.source_date_epoch()) source_date = *exporter.source_date_epoch() * kNanosecondsPerSecond;

  std::vector<exporter::Predicate> predicates;
  if (wanted.sbom) predicates.push_back(sbom(built, audit, source_date.value_or(now())));
  if (wanted.provenance) predicates.push_back(provenance(target, source_date));
  return predicates;
}

exporter::Predicate BuildAttestations::provenance(const Target& target,
                                                  std::optional<int64_t> source_date) const {
  const Definition& definition = planned_.definition();
  const std::optional<std::vector<Dependency>> pins = frontend_.pins(target);

  // The project is the context and the build file's name, on two lines.
  std::string file_name = cut(definition.project, '\n').after.value_or("");
  if (file_name.empty()) file_name = definition.dockerfile.file_name;

  const std::optional<std::string> path_in_checkout = find_build_file_in_checkout();
  BuildRecord record{
      .file_name = path_in_checkout.value_or(fs::path(file_name).filename()),
      .is_stack = pins.has_value(),
      .target = target.stage,
      .checkout = checkout_,
      .is_file_in_checkout = path_in_checkout.has_value(),
      .dependencies = dependencies_of_target(planned_.graph(), planned_.planned(target).image.value(),
                                             planned_.engine().sources, definition.sources.named),
      .start_time = source_date.value_or(start_time_),
      .end_time = source_date.value_or(now())};
  if (pins) record.dependencies.insert(record.dependencies.end(), pins->begin(), pins->end());
  return make_provenance(request_, record, PublicText(planned_.engine().options.secrets));
}

exporter::Predicate BuildAttestations::sbom(const engine::BuiltStage& built, const BuildAudit& audit,
                                            int64_t time) const {
  return services_.tasks.perform(
      "list the packages for the SBOM", [&](const events::Tasks::Running& /*task*/) {
        // The statement around the SBOM has the image's names and digest, which may differ between the
        // outputs.
        audit::Report report = audit::survey(audit.take_inventory(built, std::nullopt));
        report.subject = "image";
        return exporter::Predicate{
            .type = "https://spdx.dev/Document",
            .json = dump_json(audit::report_spdx(report, "slipway-" SLIPWAY_VERSION, time))};
      });
}

}  // namespace slipway::driver
