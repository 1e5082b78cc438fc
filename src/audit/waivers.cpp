// Reads a TOML file of waivers, each of which accepts some audit findings and gives a reason, and lowers the
// matching findings to notes.

#include "audit/waivers.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/toml.hpp"

namespace slipway::audit {
namespace {

std::string text_or_empty(const TomlValue& table, std::string_view key) {
  const TomlValue* value = table.find(key);
  if (value == nullptr) return "";
  return value->text();
}

// In these globs, "*" matches slashes too.
bool matches_optional_glob(const std::string& glob, const std::string& text) {
  return glob.empty() || ::fnmatch(glob.c_str(), text.c_str(), 0) == 0;
}

}  // namespace

Waivers::Waivers(const fs::path& file) {
  if (!is_file(file)) {
    throw Error(Fault::Input, "there is no waivers file " + quote(file.string())).remedy("check the path");
  }
  const TomlValue document = TomlValue::read(file);
  document.expect_schema(1);
  document.allow({"schema", "waive"});
  const TomlValue* tables = document.find("waive");
  if (tables == nullptr) return;

  for (const TomlValue& table : tables->items()) {
    table.allow({"rule", "path", "package", "containing", "reason"});
    Waiver waiver{.rule = text_or_empty(table, "rule"),
                  .path_glob = text_or_empty(table, "path"),
                  .package_glob = text_or_empty(table, "package"),
                  .message_substring = text_or_empty(table, "containing"),
                  .reason = std::string(trim(text_or_empty(table, "reason"))),
                  .place = table.place()};
    if (waiver.rule.empty() || waiver.reason.empty()) {
      throw table.error("a waiver needs a rule and a reason")
          .remedy(R"(write rule = "NAME" and reason = "why this is acceptable")");
    }
    waivers_.push_back(std::move(waiver));
  }
}

bool Waivers::Waiver::matches(const Finding& finding) const {
  if (finding.rule != rule) return false;
  if (!matches_optional_glob(path_glob, finding.path)) return false;
  if (!matches_optional_glob(package_glob, finding.package)) return false;
  return finding.message.find(message_substring) != std::string::npos;
}

void Waivers::apply(std::vector<Finding>& findings) const {
  for (const Waiver& waiver : waivers_) {
    bool is_used = false;
    for (Finding& finding : findings) {
      if (!waiver.matches(finding)) continue;
      is_used = true;
      finding.severity = Severity::Note;
      finding.remedy = "waived: " + waiver.reason;
    }
    if (is_used) continue;

    findings.push_back({
        .rule = "UnusedWaiver",
        .severity = Severity::Note,
        .message = "this waiver of " + waiver.rule + " matches no finding",
        .remedy = "remove or correct the waiver",
        .place = waiver.place,
    });
  }
  std::ranges::stable_sort(findings, {}, &Finding::severity);
}

}  // namespace slipway::audit
