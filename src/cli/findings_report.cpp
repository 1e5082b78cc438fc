// Formats the problems that `slipway check` and `slipway audit` find as text, as JSON, or as SARIF, the
// format that code review tools read.

#include "cli/findings_report.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "base/url.hpp"
#include "cli/diagnostics.hpp"

namespace slipway::cli {
namespace {

// A finding about a whole file has line 0, but tools that annotate source code need a real line.
int reported_line(const SourceLocation& place) { return std::max(1, place.line); }

Json finding_json(const Finding& finding) {
  Json object{{"rule", finding.rule},
              {"severity", name_of(finding.severity)},
              {"message", finding.message},
              {"remedy", finding.remedy}};
  if (finding.place) {
    object["file"] = finding.place->file;
    object["line"] = reported_line(*finding.place);
  }
  if (!finding.path.empty()) object["path"] = finding.path;
  if (!finding.package.empty()) object["package"] = finding.package;
  if (finding.is_from_base) object["from_base"] = true;
  return object;
}

// SARIF identifies a file by a URI. A relative path becomes a relative URI.
std::string file_uri(const std::string& path) {
  std::vector<std::string> segments = split(path, '/');
  for (std::string& segment : segments) segment = percent_encoded(segment);

  const std::string scheme = path.starts_with('/') ? "file://" : "";
  return scheme + join(segments, "/");
}

Json sarif_location(const SourceLocation& place) {
  Json location;
  location["physicalLocation"]["artifactLocation"]["uri"] = file_uri(place.file);
  location["physicalLocation"]["region"]["startLine"] = reported_line(place);
  return location;
}

Json sarif_result(const Finding& finding) {
  std::string text = finding.message;
  if (!finding.remedy.empty()) text += "; " + finding.remedy;

  // The names of the severities are also SARIF's levels.
  Json result{{"ruleId", finding.rule}, {"level", name_of(finding.severity)}};
  result["message"]["text"] = text;
  if (finding.place) result["locations"].push_back(sarif_location(*finding.place));
  return result;
}

}  // namespace

std::string findings_text(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) text += format_diagnostic(finding);
  return text;
}

Json findings_json(const std::vector<Finding>& findings) {
  Json objects = Json::array();
  for (const Finding& finding : findings) objects.push_back(finding_json(finding));
  return objects;
}

Json findings_sarif(const std::vector<Finding>& findings) {
  Json results = Json::array();
  Json rules = Json::array();
  std::set<std::string> listed_rules;
  for (const Finding& finding : findings) {
    results.push_back(sarif_result(finding));
    if (!listed_rules.contains(finding.rule)) {
      listed_rules.insert(finding.rule);
      rules.push_back({{"id", finding.rule}});
    }
  }

  Json run;
  run["tool"]["driver"] = {{"name", "slipway"}, {"version", SLIPWAY_VERSION}, {"rules", rules}};
  run["results"] = results;
  return {{"version", "2.1.0"}, {"runs", Json::array({run})}};
}

int findings_exit_status(const std::vector<Finding>& findings) {
  const bool has_error = std::ranges::count(findings, Severity::Error, &Finding::severity) > 0;
  return has_error ? 1 : 0;
}

}  // namespace slipway::cli
