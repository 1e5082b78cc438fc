// Audits a newly built image for problems such as missing GPU code. Warnings are reported, and errors fail
// the build unless a waiver (an entry in the user's file of accepted findings) covers them.

#include "driver/build_audit.hpp"

#include "audit/formats.hpp"
#include "audit/secrets.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "driver/program_id.hpp"
#include "driver/stored_inventory.hpp"

namespace slipway::driver {
namespace {

std::string encode_findings(const std::vector<Finding>& findings) {
  Encoder out;
  out.number(findings.size());
  for (const Finding& finding : findings) {
    out.text(finding.rule).number(static_cast<uint64_t>(finding.severity));
    out.text(finding.message).text(finding.remedy);
    out.text(finding.path).text(finding.package);
  }
  return out.bytes();
}

std::vector<Finding> decode_findings(std::string_view bytes) {
  Decoder in(bytes);
  std::vector<Finding> findings;
  for (uint64_t left = in.number(); left > 0; --left) {
    Finding& finding = findings.emplace_back();
    finding.rule = in.text();
    finding.severity = static_cast<Severity>(in.number());
    finding.message = in.text();
    finding.remedy = in.text();
    finding.path = in.text();
    finding.package = in.text();
  }
  return findings;
}

}  // namespace

BuildAudit::BuildAudit(const BuildRequest& request, const Target& target, LayerMode layers,
                       Services& services, std::string task_suffix)
    : services_(services),
      task_suffix_(std::move(task_suffix)),
      layers_(layers),
      gpus_(request.audit_gpus ? request.audit_gpus : target.audit_gpus),
      was_asked_for_(request.audit_gpus.has_value()) {
  const fs::path& waivers = request.waivers.empty() ? target.waivers : request.waivers;
  if (!waivers.empty()) waivers_ = audit::Waivers(waivers);
}

void BuildAudit::run(const TargetDefinition& definition, const engine::BuiltStage& built,
                     TargetResult& result, bool has_uploaded_layers) const {
  if (!gpus_) return;
  events::Tasks::Running task =
      services_.tasks.start({.kind = events::TaskKind::Audit, .title = "audit" + task_suffix_});
  std::vector<Finding> findings = examine(definition, built, result.exported.image, task);
  // Every stack names GPUs, even one that builds a base or a tool for other images.
  for (Finding& finding : findings) {
    if (finding.rule == "NoGpuCode" && finding.path == "/" && !was_asked_for_)
      finding.severity = Severity::Warning;
  }
  waivers_.apply(findings);

  AuditOutcome& outcome = result.audit.emplace();
  for (const gpu::Target& target : *gpus_) outcome.gpus.push_back(target.name());

  std::vector<std::string> errors;
  for (const Finding& finding : findings) {
    const bool is_about_one_file = !finding.path.empty() && finding.path != "/";
    const std::string message = is_about_one_file ? finding.path + ": " + finding.message : finding.message;
    if (finding.severity == Severity::Error) {
      ++outcome.errors;
      errors.push_back(message + " [" + finding.rule + "]; " + finding.remedy);
    } else if (finding.severity == Severity::Warning) {
      ++outcome.warnings;
      services_.tasks.warn({message, finding.place, finding.remedy, finding.rule});
    }
  }
  if (errors.empty()) {
    task.succeed();
    return;
  }
  std::string remedy = "the image is kept, but not pushed";
  if (has_uploaded_layers) remedy += ", though its layers may be in the registry (--audit holds them back)";
  remedy += "; to accept a finding, give the reason in a file for --waivers";
  throw Error(Fault::Step, "the image fails its audit:\n" + join(errors, "\n")).remedy(remedy);
}

void BuildAudit::warn_of_missing_code(const engine::BuiltStage& packages, Repeat repeat) const {
  if (!gpus_ || gpus_->empty()) return;
  KeyHasher hash("audit in advance 1");
  hash.add("files", packages.snapshot->id());
  for (const gpu::Target& target : *gpus_) hash.add("gpu", target.name());
  const Digest key = hash.finish();
  store::Index& index = services_.store.index();
  if (repeat == Repeat::No && index.get(store::RecordKind::Audit, key.bytes())) return;

  events::Tasks::Running task = services_.tasks.start(
      {.kind = events::TaskKind::Audit, .title = "look for missing GPU code" + task_suffix_});
  std::vector<Finding> findings = audit::survey(take_inventory(packages, std::nullopt), *gpus_).findings;
  waivers_.apply(findings);
  for (const Finding& finding : findings) {
    if (finding.rule != "MissingCode" || finding.severity != Severity::Error) continue;
    services_.tasks.warn(
        {.message = finding.message,
         .remedy =
             "if the finished image still uses that code, the image will fail its audit; " + finding.remedy,
         .rule = finding.rule});
  }
  index.put(store::RecordKind::Audit, key.bytes(), encode_findings({}));
  task.succeed();
}

std::vector<Finding> BuildAudit::examine(const TargetDefinition& definition, const engine::BuiltStage& built,
                                         const std::optional<image::Image>& image,
                                         const events::Tasks::Running& task) const {
  std::optional<audit::ImageOrigin> origin;
  if (built.snapshot->image() && definition.wanted_distributions) {
    origin = {built.snapshot->image()->layers.size(), *definition.wanted_distributions};
  }

  // Findings are cached in the store, Slipway's local data directory, so that a build that changed nothing
  // reads no file. The rules are code, so findings are valid only for the very program that made them.
  KeyHasher hash = key_for_this_program("audit");
  hash.add("files", built.snapshot->id()).add("config", built.config.to_json());
  hash.add("recut", layers_ == LayerMode::ByPackage ? 1 : 0);
  for (const gpu::Target& target : *gpus_) hash.add("gpu", target.name());
  if (origin) hash.add("stack", 1).add_all("wanted", {origin->wanted.begin(), origin->wanted.end()});
  hash.add("image", image ? image->manifest.digest : Digest());
  const Digest key = hash.finish();

  store::Index& index = services_.store.index();
  if (const auto cached = index.get(store::RecordKind::Audit, key.bytes())) return decode_findings(*cached);

  const audit::Report report = audit::audit(take_inventory(built, image), {.gpus = *gpus_, .origin = origin});
  task.print(audit::coverage_text(report));
  index.put(store::RecordKind::Audit, key.bytes(), encode_findings(report.findings));
  return report.findings;
}

// Collects the facts about the image's files that the audit's rules examine. Reads the store's uncompressed
// files, and not the exported layers. Each step that changed files counts as a layer.
audit::Inventory BuildAudit::take_inventory(const engine::BuiltStage& built,
                                            const std::optional<image::Image>& image) const {
  store::Store& store = services_.store;
  std::vector<audit::Layer> layers;
  if (built.snapshot->image()) layers = unpacked_layers_of(store, *built.snapshot->image());

  const std::vector<store::SnapshotPtr> chain = store::chain_of(built.snapshot);
  for (size_t i = 1; i < chain.size(); ++i) {
    const store::DiffRef& diff = chain[i]->step().diff;
    if (diff.empty) continue;
    const image::HistoryEntry& entry = built.config.history.at(built.history_of_step.at(i - 1));
    layers.push_back({store.diffs().load(diff), audit::redact_credentials(entry.created_by)});
  }

  const bool exported_layers_match =
      layers_ == LayerMode::ByStep && image && image->layers.size() == layers.size();
  if (exported_layers_match) {
    for (size_t i = 0; i < layers.size(); ++i) layers[i].size = image->layers[i].size;
  }

  audit::Inventory inventory = take_stored_inventory(store, std::move(layers), built.config);
  inventory.is_regrouped_on_export = layers_ == LayerMode::ByPackage;
  return inventory;
}

}  // namespace slipway::driver
