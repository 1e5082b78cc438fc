// Renders the packages that an audit found in an image as an SPDX 2.3 document in JSON.
//
// SPDX is a standard format for a software bill of materials. A document lists packages, and relationships
// between them. In this document, the audited image is a package that CONTAINS every installed package.
// Each installed package is identified by a package URL ("purl"), such as pkg:pypi/torch@2.5.0.
// report_spdx() is declared in audit/formats.hpp.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <string_view>

#include "audit/formats.hpp"
#include "audit/formats/spdx_license.hpp"
#include "base/digest.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::audit {
namespace {

constexpr const char* kSpdxDocumentId = "SPDXRef-DOCUMENT";
constexpr const char* kSpdxSubjectId = "SPDXRef-Subject";

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) {
    const bool is_unreserved =
        std::isalnum(byte) != 0 || byte == '.' || byte == '-' || byte == '_' || byte == '~';
    if (is_unreserved) {
      encoded += static_cast<char>(byte);
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

// SPDX requires every package to have a name.
std::string spdx_name(const Package& package) { return package.name.empty() ? "unnamed" : package.name; }

// The purl of a Debian or RPM package includes the operating system, as in pkg:deb/debian/curl@8.5.0.
std::string package_url(const Package& package, const std::string& os_id) {
  std::string url = "pkg:";
  if (package.is_python()) {
    url += "pypi";
  } else if (package.kind == "conda") {
    url += "conda";
  } else if (os_id.empty()) {
    url += package.kind + "/unknown";
  } else {
    url += package.kind + "/" + percent_encode(os_id);
  }

  url += "/" + percent_encode(spdx_name(package));
  if (!package.version.empty()) url += "@" + percent_encode(package.version);
  return url;
}

// The fields that every package of the document has.
Json minimal_spdx_package(const std::string& id, const std::string& name) {
  return {{"SPDXID", id}, {"name", name}, {"downloadLocation", "NOASSERTION"}, {"filesAnalyzed", false}};
}

Json installed_spdx_package(const std::string& id, const Package& package, const std::string& os_id,
                            SpdxLicenses& licenses) {
  Json entry = minimal_spdx_package(id, spdx_name(package));
  if (!package.version.empty()) entry["versionInfo"] = package.version;
  if (!package.license.empty()) {
    entry["licenseDeclared"] = licenses.expression_for(package.license);
    entry["licenseComments"] = package.license;
  }
  entry["externalRefs"].push_back({{"referenceCategory", "PACKAGE-MANAGER"},
                                   {"referenceType", "purl"},
                                   {"referenceLocator", package_url(package, os_id)}});
  return entry;
}

// A component is a project of the stack that the image was built from. Its source is "KIND PLACE [at REF]".
Json component_spdx_package(const std::string& id, const StackComponent& component) {
  Json entry = minimal_spdx_package(id, component.name);
  entry["primaryPackagePurpose"] = "SOURCE";
  entry["sourceInfo"] = "compiled from " + component.source;
  if (!component.version.empty()) entry["versionInfo"] = component.version;
  if (!component.commit.empty()) {
    entry["sourceInfo"] = fmt::format("compiled from {}, commit {}", component.source, component.commit);
    if (component.version.empty()) entry["versionInfo"] = component.commit;
  }

  const std::vector<std::string> words = split(component.source, ' ');
  if (words.size() > 1 && is_url(words[1])) {
    entry["downloadLocation"] = words[1];
    if (words[0] == "git" && !component.commit.empty())
      entry["downloadLocation"] = "git+" + words[1] + "@" + component.commit;
  }
  if (!component.sha256.empty())
    entry["checksums"].push_back({{"algorithm", "SHA256"}, {"checksumValue", component.sha256}});
  return entry;
}

bool is_compiled(const StackComponent& component) {
  return !component.source.starts_with("wheel ") && component.source != "preinstalled";
}

Json spdx_relationship(const std::string& from_id, const char* type, const std::string& to_id) {
  return {{"spdxElementId", from_id}, {"relationshipType", type}, {"relatedSpdxElement", to_id}};
}

// SPDX allows no fraction of a second.
std::string spdx_timestamp(int64_t time) {
  constexpr size_t kLength = std::string_view("YYYY-MM-DDThh:mm:ss").size();
  const int64_t whole_second = time - time % kNanosecondsPerSecond;
  return format_time(whole_second).substr(0, kLength) + "Z";
}

}  // namespace

Json report_spdx(const Report& report, const std::string& tool, int64_t time) {
  Json packages = Json::array({minimal_spdx_package(kSpdxSubjectId, report.subject)});
  Json relationships = Json::array({spdx_relationship(kSpdxDocumentId, "DESCRIBES", kSpdxSubjectId)});
  if (!report.digest.empty()) packages[0]["versionInfo"] = report.digest;

  SpdxLicenses licenses;
  std::multimap<std::string, std::string> ids_of_distributions;
  for (const Package& package : report.packages) {
    const std::string id = fmt::format("SPDXRef-Package-{}", packages.size());
    packages.push_back(installed_spdx_package(id, package, report.os_id, licenses));
    relationships.push_back(spdx_relationship(kSpdxSubjectId, "CONTAINS", id));
    if (package.is_python()) ids_of_distributions.emplace(package.name, id);
  }
  for (const StackComponent& component : report.components) {
    if (!is_compiled(component)) continue;
    const std::string id = fmt::format("SPDXRef-Component-{}", packages.size());
    packages.push_back(component_spdx_package(id, component));
    relationships.push_back(spdx_relationship(kSpdxSubjectId, "CONTAINS", id));
    for (const auto& [name, package_id] : ids_of_distributions) {
      if (std::ranges::count(component.distributions, name) > 0)
        relationships.push_back(spdx_relationship(package_id, "GENERATED_FROM", id));
    }
  }

  Json other_licenses = Json::array();
  for (const auto& [reference, name] : licenses.references()) {
    other_licenses.push_back({{"licenseId", reference}, {"name", name}, {"extractedText", name}});
  }

  const std::string created = spdx_timestamp(time);
  const Json creation_info{{"created", created}, {"creators", Json::array({"Tool: " + tool})}};
  // The namespace must be a URI that no other document has. Nothing needs to exist at that URI.
  const std::string unique_suffix = Digest::of(dump_json(packages) + created).hex();

  return {{"spdxVersion", "SPDX-2.3"},
          {"dataLicense", "CC0-1.0"},
          {"SPDXID", kSpdxDocumentId},
          {"name", report.subject},
          {"documentNamespace", "https://spdx.org/spdxdocs/slipway-" + unique_suffix},
          {"creationInfo", creation_info},
          {"packages", packages},
          {"hasExtractedLicensingInfos", other_licenses},
          {"relationships", relationships}};
}

}  // namespace slipway::audit
