// Parses --attest type=TYPE,KEY=VALUE,... The other two flags are short forms: --sbom=KEY=VALUE means
// --attest type=sbom,KEY=VALUE, and --sbom=false means --attest type=sbom,disabled=true.

#include "cli/attestation_flags.hpp"

#include "base/flag_fields.hpp"
#include "base/text.hpp"

namespace slipway::cli {
namespace {

driver::ProvenanceRequest take_provenance_fields(FlagFields& fields) {
  using Request = driver::ProvenanceRequest;
  Request request{.builder_id = fields.take("builder-id").value_or(""),
                  .is_reproducible = fields.take_bool("reproducible").value_or(false)};

  const std::string mode = fields.take("mode").value_or("min");
  if (mode != "min" && mode != "max") {
    throw Error(Fault::Input, "there is no mode " + quote(mode)).remedy("write mode=min or mode=max");
  }
  if (mode == "max") request.mode = Request::Mode::Max;

  const std::string version = fields.take("version").value_or("v1");
  if (version != "v1" && version != "v0.2") {
    throw Error(Fault::Input, "the SLSA version " + quote(version) + " is not supported")
        .remedy("write version=v1 or version=v0.2");
  }
  if (version == "v0.2") request.version = Request::SlsaVersion::V0_2;

  // In buildx, these keys concern the copy of the provenance in an output of plain files, which gets none
  // here.
  fields.take_bool("inline-only");
  fields.take("filename");
  return request;
}

void apply_attest_value(const std::string& text, driver::AttestationRequest& request,
                        std::vector<Warning>& warnings) {
  FlagFields fields(text);
  const std::string type = fields.take("type").value_or("");
  const bool is_disabled = fields.take_bool("disabled").value_or(false);

  if (type == "provenance") {
    request.provenance = take_provenance_fields(fields);
    if (is_disabled) request.provenance.reset();
  } else if (type == "sbom") {
    request.sbom = !is_disabled;
    if (fields.take("generator")) {
      warnings.push_back(
          {.message = "the SBOM's generator is ignored, because Slipway lists the packages itself",
           .remedy = "remove generator=, or run that scanner on the finished image"});
    }
  } else {
    throw Error(Fault::Input, "there is no attestation of the type " + quote(type))
        .remedy("write type=provenance or type=sbom");
  }
  fields.reject_unknown_keys(type);
}

}  // namespace

std::string to_attest_value(const std::string& type, const std::string& value) {
  const std::optional<bool> is_enabled = parse_bool(value);
  if (!is_enabled) return "type=" + type + "," + value;
  if (*is_enabled) return "type=" + type;
  return "type=" + type + ",disabled=true";
}

void AttestationFlags::declare(Arguments& arguments) {
  arguments.flag_with_fields(
      "--provenance", provenance,
      "Attach SLSA provenance to the image; mode=max also records the build arguments");
  arguments.flag_with_fields("--sbom", sbom,
                             "Attach a software bill of materials to the image, in SPDX format");
  arguments.repeated("--attest", "type=TYPE,...", attests,
                     "Attach an attestation; TYPE is provenance or sbom");
}

driver::AttestationRequest AttestationFlags::request(std::vector<Warning>& warnings) const {
  driver::AttestationRequest wanted;
  const auto apply = [&](const std::string& flag, const std::string& text) {
    try {
      apply_attest_value(text, wanted, warnings);
    } catch (Error& error) {
      error.prefix(flag);
      throw;
    }
  };

  if (!provenance.empty()) apply("--provenance", to_attest_value("provenance", provenance));
  if (!sbom.empty()) apply("--sbom", to_attest_value("sbom", sbom));
  for (const std::string& text : attests) {
    if (!text.empty()) apply("--attest", text);
  }
  return wanted;
}

}  // namespace slipway::cli
