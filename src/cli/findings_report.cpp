#include "cli/findings_report.hpp"

#include <nlohmann/json.hpp>

#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "cli/messages.hpp"

namespace slipway::cli {
namespace {

Json sarif_location(const Place& place) {
  std::vector<std::string> parts = split(place.file, '/');
  for (std::string& part : parts) part = percent_encoded(part);
  Json location;
  location["physicalLocation"]["artifactLocation"]["uri"] =
      (place.file.starts_with('/') ? "file://" : "") + join(parts, "/");
  location["physicalLocation"]["region"]["startLine"] = std::max(1, place.line);
  return location;
}

Json findings_sarif(const std::vector<Finding>& findings) {
  Json run{{"results", Json::array()}};
  Json& driver =
      run["tool"]["driver"] = {{"name", "slipway"}, {"version", SLIPWAY_VERSION}, {"rules", Json::array()}};
  std::set<std::string> rules;
  for (const Finding& finding : findings) {
    if (rules.insert(finding.rule).second) driver["rules"].push_back({{"id", finding.rule}});
    Json result{{"ruleId", finding.rule}, {"level", name_of(finding.severity)}};
    result["message"]["text"] = finding.message + (finding.remedy.empty() ? "" : "; " + finding.remedy);
    if (finding.place) result["locations"].push_back(sarif_location(*finding.place));
    run["results"].push_back(std::move(result));
  }
  return {{"version", "2.1.0"}, {"runs", Json::array({run})}};
}

}  // namespace

Json findings_json(const std::vector<Finding>& findings) {
  Json rows = Json::array();
  for (const Finding& finding : findings) {
    Json row{{"rule", finding.rule},
             {"severity", name_of(finding.severity)},
             {"message", finding.message},
             {"remedy", finding.remedy}};
    if (finding.place) {
      row["file"] = finding.place->file;
      row["line"] = std::max(1, finding.place->line);
    }
    if (!finding.path.empty()) row["path"] = finding.path;
    if (!finding.package.empty()) row["package"] = finding.package;
    rows.push_back(std::move(row));
  }
  return rows;
}

std::string report_findings(const std::vector<Finding>& findings, const std::string& format) {
  if (format != "text")
    return dump_json(format == "json" ? Json{{"schema", 1}, {"findings", findings_json(findings)}}
                                      : findings_sarif(findings)) +
           "\n";
  std::string text;
  for (const Finding& finding : findings) text += render(finding);
  return text;
}

}  // namespace slipway::cli
