// Tells the findings that an image inherits from its base image from the image's own findings.
// audit_on_base() is declared in report.hpp.

#include "audit/base_image.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace slipway::audit {
namespace {

// Whether a code unit (a file or directory with GPU code) comes from the base image, and is unused by the
// stack, which is the TOML description that the image was built from.
bool is_unused_base_unit(const CodeUnit& unit, const InheritedFiles& inherited) {
  if (!inherited.is_unused_base_path(RootPath(unit.path))) return false;
  // A directory of GPU kernels, such as rocblas/library, is in use whenever its library is loaded.
  return unit.kernel_library.empty() || !inherited.stack_loads_library(unit.kernel_library);
}

bool concerns_only_unused_base_files(const Finding& finding, const AuditContext& context) {
  // These rules are about the whole image, whatever file shows the problem.
  static const std::set<std::string> about_whole_image{"CannotStart", "DriverTooOld", "LargeOwnerId",
                                                       "UnknownGpu"};
  if (about_whole_image.contains(finding.rule)) return false;

  const InheritedFiles& inherited = context.inherited_files.value();
  const bool is_about_gpu_code =
      finding.rule == "MissingCode" || finding.rule == "UnknownCode" || finding.rule == "PartialCode";
  if (!is_about_gpu_code) return inherited.is_unused_base_path(RootPath(finding.path));

  // A finding about GPU code concerns a whole package, so all of the package's code units must be unused.
  for (const CodeUnit& unit : context.report.units) {
    if (unit.package == finding.package && !is_unused_base_unit(unit, inherited)) return false;
  }
  return true;
}

// A message may end in a count of similar problems, which the image may have changed.
bool is_same_finding(const Finding& left, const Finding& right) {
  return left.rule == right.rule && left.path == right.path &&
         cut(left.message, '(').before == cut(right.message, '(').before;
}

// Nothing that an image does can shrink a layer of its base.
bool is_about_size_of_layer(const Finding& finding) {
  static const std::set<std::string> rules{"CacheFiles", "DeletedFiles", "LargeLayer", "OverwrittenFiles",
                                           "WheelFiles"};
  return rules.contains(finding.rule);
}

void check_is_built_on(const Inventory& inventory, const image::Config& base) {
  if (!inventory.config) {
    throw Error(Fault::Input, "--base needs an image to audit, since a directory has no layers")
        .remedy("omit the flag");
  }
  const std::vector<Digest>& layers = inventory.config->diff_ids;
  if (std::ranges::mismatch(base.diff_ids, layers).in1 == base.diff_ids.end()) return;
  throw Error(Fault::Input, "--base: the image does not start with the layers of that base image")
      .remedy("name the very base that the image was built on, by its digest if its tag has moved");
}

}  // namespace

void lower_base_image_findings_to_notes(AuditContext& context, const ImageOrigin& origin) {
  for (Finding& finding : context.report.findings) {
    bool is_harmless = concerns_only_unused_base_files(finding, context);
    if (origin.base_findings) {
      // The image may have broken an unused file of the base, by deleting a library. That is the image's own
      // fault.
      const auto is_same = [&](const Finding& other) { return is_same_finding(finding, other); };
      finding.is_from_base = std::ranges::any_of(*origin.base_findings, is_same);
      is_harmless = finding.is_from_base && (is_harmless || is_about_size_of_layer(finding));
    }

    if (is_harmless && finding.severity != Severity::Note) {
      finding.severity = Severity::Note;
      finding.remedy = "this comes from the base image, and does not affect what the image adds or runs";
    } else if (finding.is_from_base) {
      finding.remedy = "the base image has this too; " + finding.remedy;
    }
  }
}

Report audit_on_base(const Inventory& inventory, AuditRequest request, const image::Config& base) {
  check_is_built_on(inventory, base);
  const size_t base_layers = base.diff_ids.size();
  Report base_report = audit(lower_layers_of(inventory, base_layers, base), request);
  request.origin = {.base_layers = base_layers, .base_findings = std::move(base_report.findings)};
  return audit(inventory, request);
}

}  // namespace slipway::audit
