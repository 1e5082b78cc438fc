#include "audit/waivers.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/toml.hpp"

namespace slipway::audit {

Waivers::Waivers(const fs::path& file) {
  if (!is_file(file))
    throw Error(Fault::Input, "there is no file of waivers " + quote(file.string())).remedy("check the path");
  const TomlValue top = TomlValue::read(file);
  top.expect_schema(1);
  top.allow({"schema", "waive"});
  if (top.find("waive") == nullptr) return;
  for (const TomlValue& table : top.find("waive")->items()) {
    table.allow({"rule", "path", "package", "containing", "reason"});
    const auto text = [&](const char* key) {
      return table.find(key) == nullptr ? "" : table.find(key)->text();
    };
    waivers_.push_back({text("rule"), text("path"), text("package"), text("containing"),
                        std::string(trim(text("reason"))), table.place()});
    if (waivers_.back().rule.empty() || waivers_.back().reason.empty())
      throw table.error("a waiver needs a rule and a reason")
          .remedy(R"(write rule = "NAME" and reason = "why this is acceptable")");
  }
}

void Waivers::apply(std::vector<Finding>& findings) const {
  const auto fits = [](const std::string& pattern, const std::string& text) {
    return pattern.empty() || ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
  };
  for (const Waiver& waiver : waivers_) {
    bool used = false;
    for (Finding& finding : findings) {
      if (finding.rule != waiver.rule || !fits(waiver.path, finding.path) ||
          !fits(waiver.package, finding.package) ||
          finding.message.find(waiver.containing) == std::string::npos)
        continue;
      used = true;
      finding.severity = Severity::Note;
      finding.remedy = "waived: " + waiver.reason;
    }
    if (!used)
      findings.push_back({"UnusedWaiver", Severity::Note,
                          "this waiver of " + waiver.rule + " matches no finding", "remove it, or correct it",
                          waiver.place});
  }
  std::ranges::stable_sort(findings, {}, &Finding::severity);
}

}  // namespace slipway::audit
