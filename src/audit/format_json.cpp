#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "audit/formats.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::audit {
namespace {

Json target_names(const std::vector<gpu::Target>& targets) {
  Json names = Json::array();
  for (const gpu::Target& target : targets) names.push_back(target.name());
  return names;
}

Json unit_json(const CodeUnit& unit) {
  Json entries = Json::array();
  for (const auto& [code, amount] : unit.code.entries) {
    entries.push_back({{"target", code.target_name()},
                       {"form", code.form == gpu::Code::Form::Machine ? "native"
                                : code.form == gpu::Code::Form::Ptx   ? "ptx"
                                                                      : "lto"},
                       {"embedded", code.embedded},
                       {"count", amount.count},
                       {"bytes", amount.bytes}});
  }
  return {{"path", unit.path},
          {"package", unit.package},
          {"entries", entries},
          {"unreadable", unit.code.unreadable.has_value()}};
}

std::string purl_part(std::string_view text) {
  std::string out;
  for (const unsigned char c : text)
    out += std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || c == '~'
               ? std::string(1, static_cast<char>(c))
               : fmt::format("%{:02X}", c);
  return out;
}

}  // namespace

Json report_json(const Report& report) {
  Json top{{"schema", 1},
           {"subject", report.subject},
           {"gpus", target_names(report.gpus)},
           {"supported_gpus", target_names(report.supported)},
           {"gpu_code_bytes", report.code_bytes},
           {"bytes_for_other_gpus", report.bytes_for_other_gpus}};
  for (const char* key : {"coverage", "gpu_code", "packages", "layers"}) top[key] = Json::array();
  const std::vector<gpu::Target> columns = report.columns();
  for (const CodeUnit& unit : report.units) {
    top["gpu_code"].push_back(unit_json(unit));
    for (const gpu::Target& target : columns)
      top["coverage"].push_back({{"path", unit.path},
                                 {"package", unit.package},
                                 {"gpu", target.name()},
                                 {"verdict", name_of(unit.on(target))}});
  }
  for (const Package& package : report.packages)
    top["packages"].push_back({{"kind", package.kind},
                               {"name", package.name},
                               {"version", package.version},
                               {"size", package.size}});
  for (const LayerWaste& one : report.waste) {
    top["layers"].push_back({{"layer", one.layer},
                             {"step", one.step},
                             {"size", one.size},
                             {"overwritten", one.overwritten},
                             {"deleted", one.deleted},
                             {"caches", one.caches},
                             {"wheels", one.wheels},
                             {"build_tools", one.tools}});
  }
  return top;
}

Json report_spdx(const Report& report, const std::string& tool, int64_t time) {
  const auto package_json = [](const std::string& id, const std::string& name) {
    return Json{
        {"SPDXID", id}, {"name", name}, {"downloadLocation", "NOASSERTION"}, {"filesAnalyzed", false}};
  };
  const auto relation = [](const std::string& from, const char* kind, const std::string& to) {
    return Json{{"spdxElementId", from}, {"relationshipType", kind}, {"relatedSpdxElement", to}};
  };
  Json packages = Json::array({package_json("SPDXRef-Subject", report.subject)});
  Json relations = Json::array({relation("SPDXRef-DOCUMENT", "DESCRIBES", "SPDXRef-Subject")});
  for (const Package& package : report.packages) {
    const std::string id = fmt::format("SPDXRef-Package-{}", packages.size());
    Json entry = package_json(id, package.name.empty() ? "unnamed" : package.name);
    const std::string type =
        package.kind == "python"
            ? "pypi"
            : package.kind + "/" + (report.distribution.empty() ? "unknown" : purl_part(report.distribution));
    if (!package.version.empty()) entry["versionInfo"] = package.version;
    // A licence's name is the package's own word, and may be on no list.
    if (!package.license.empty()) entry["licenseComments"] = package.license;
    entry["externalRefs"].push_back(
        {{"referenceCategory", "PACKAGE-MANAGER"},
         {"referenceType", "purl"},
         {"referenceLocator", fmt::format("pkg:{}/{}{}{}", type, purl_part(entry["name"].get<std::string>()),
                                          package.version.empty() ? "" : "@", purl_part(package.version))}});
    packages.push_back(std::move(entry));
    relations.push_back(relation("SPDXRef-Subject", "CONTAINS", id));
  }
  const std::string created = format_time(time - time % kNanosecondsPerSecond).substr(0, 19) + "Z";
  Json creation{{"created", created}, {"creators", Json::array({"Tool: " + tool})}};
  return {{"spdxVersion", "SPDX-2.3"},
          {"dataLicense", "CC0-1.0"},
          {"SPDXID", "SPDXRef-DOCUMENT"},
          {"name", report.subject},
          {"documentNamespace",
           "https://spdx.org/spdxdocs/slipway-" + Digest::of(dump_json(packages) + created).hex()},
          {"creationInfo", creation},
          {"packages", packages},
          {"relationships", relations}};
}

}  // namespace slipway::audit
