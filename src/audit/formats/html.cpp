// Renders the report of an image audit as an HTML page, with a table of which package has code for which GPU,
// the findings, and a treemap of sizes. report_html() is declared in audit/formats.hpp.

#include <fmt/core.h>

#include <array>
#include <set>

#include "audit/formats.hpp"
#include "audit/formats/html_parts.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "gpu/processors.hpp"

namespace slipway::audit {
namespace {

// The Content-Security-Policy forbids scripts and external resources, as a second defense after escaping.
// The names of verdicts and severities serve as CSS classes.
constexpr const char* kHtmlHead = R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; overflow-wrap: anywhere } h2 { font-size: 1.15rem; margin-top: 2rem }
.wide { overflow-x: auto } table { border-collapse: collapse } .findings { width: 100% }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #dde2e8; text-align: left; vertical-align: top }
td p, th p { margin: 0 } td p, .summary td { overflow-wrap: anywhere }
.quiet { color: #5b6675; font-size: .9em; font-weight: 400 } .legend { font-size: .9em } caption { text-align: left }
.native { background: #d3efd9 } .ptx, .jit, .note { background: #dde9f9 } .unknown, .warning { background: #fcefc4 }
.missing, .error { background: #f9d4d1; font-weight: 600 }
.map { position: relative; aspect-ratio: 2 }
.map div { position: absolute; box-sizing: border-box; border: 1px solid #fff; overflow: hidden; text-indent: .3rem;
           font-size: .8rem; white-space: nowrap; background: #dde2e8 }
.map .gpu { background: #b9d4f3 } .map span { display: block }
</style>
)";

// What each verdict means, in the order of gpu::Verdict.
constexpr std::array<std::pair<gpu::Verdict, const char*>, 5> kLegend{{
    {gpu::Verdict::Native, "has machine code for the GPU"},
    {gpu::Verdict::Ptx, "has intermediate code, which the driver compiles at the first start"},
    {gpu::Verdict::Jit, "compiles its own kernels at run time"},
    {gpu::Verdict::Unknown, "has code that cannot be read or judged"},
    {gpu::Verdict::Missing, "has no code that runs on the GPU"},
}};

// A column's heading names at most this many products.
constexpr size_t kMaxProducts = 4;

// Such as "H100, H200". Empty for an unknown processor.
std::string products_of(const gpu::Target& target) {
  const gpu::Processor* processor = gpu::find_processor(target.processor);
  if (processor == nullptr) return "";
  std::vector<std::string> products = split(upper(processor->products), ' ');
  if (products.size() > kMaxProducts) {
    products.resize(kMaxProducts);
    products.emplace_back("...");
  }
  return join(products, ", ");
}

// The versions of all installed packages with this name.
std::string versions_of(const Report& report, const std::string& name) {
  std::set<std::string> versions;
  for (const Package& package : report.packages) {
    if (package.name == name) versions.insert(package.version);
  }
  for (const StackComponent& component : report.components) {
    if (component.name == name && versions.empty()) versions.insert(component.version);
  }
  return join({versions.begin(), versions.end()}, ", ");
}

std::string summary_html(const Report& report, const std::string& tool, int64_t time) {
  constexpr size_t kSecondsLength = std::string_view("YYYY-MM-DDThh:mm:ss").size();
  const auto readable = [&](const std::string& rfc3339) {
    return replace_all(rfc3339.substr(0, kSecondsLength), "T", " ");
  };
  std::string driver;
  if (!report.driver_needs.empty())
    driver = report.oldest_driver() + ", since " + report.driver_needs.front().cause;

  const std::vector<std::pair<const char*, std::string>> rows{
      {"Result", report.finding_counts()},
      {"Digest", report.digest},
      {"Platform", report.platform},
      {"Created", readable(report.created)},
      {"Oldest driver", driver},
      {"Processor", report.processor_level()},
      {"Audited", readable(format_time(time)) + " UTC, by " + tool},
  };
  std::string html = "<table class=summary>\n";
  for (const auto& [name, value] : rows) {
    if (!value.empty()) html += fmt::format("<tr><th>{}<td>{}\n", name, escape_html(value));
  }
  return html + "</table>\n";
}

std::string legend_html() {
  std::string html = "<table class=legend><caption>Legend</caption>\n";
  for (const auto& [verdict, meaning] : kLegend)
    html += fmt::format("<tr><td class={0}>{0}<td>The package {1}\n", name_of(verdict), meaning);
  return html + "</table>\n";
}

// HTML allows the end tags of rows and cells to be left out, here and in findings_html().
std::string coverage_html(const Report& report) {
  if (report.units.empty()) return "<p>There is no GPU code.</p>\n";
  const std::vector<gpu::Target> gpus = report.displayed_gpus();

  std::string html = "<div class=wide><table><tr><th>Package<th>Version";
  for (const gpu::Target& target : gpus) {
    html +=
        fmt::format("<th>{}<p class=quiet>{}", escape_html(target.name()), escape_html(products_of(target)));
  }
  for (const auto& [package, verdicts] : report.verdicts_by_package(gpus)) {
    html += "\n<tr><td>" + escape_html(package) + "<td>" + escape_html(versions_of(report, package));
    for (const gpu::Verdict verdict : verdicts) html += fmt::format("<td class={0}>{0}", name_of(verdict));
  }
  return html + "</table></div>\n<p>" + escape_html(report.coverage_summary()) + "</p>\n" + legend_html();
}

std::string findings_html(const Report& report) {
  if (report.findings.empty()) return "<p>None.</p>";

  std::string html = "<table class=findings>\n";
  for (const Finding& finding : report.findings) {
    const bool is_about_whole_image = finding.path == "/";
    const std::string path = is_about_whole_image ? "" : escape_html(finding.path);
    html += fmt::format("<tr><td class={0}>{0}<td>{1}<td><p>{2}<p class=quiet>{3}<p class=quiet>{4}\n",
                        name_of(finding.severity), escape_html(finding.rule), escape_html(finding.message),
                        path, escape_html(finding.remedy));
  }
  return html + "</table>\n";
}

}  // namespace

std::string escape_html(std::string_view text) {
  constexpr std::string_view kSpecialCharacters = "<>&\"'";
  std::string escaped;
  for (const char character : printable(text)) {
    if (kSpecialCharacters.find(character) == std::string_view::npos) {
      escaped += character;
    } else {
      escaped += fmt::format("&#{};", static_cast<int>(character));
    }
  }
  return escaped;
}

std::string report_html(const Report& report, const std::string& tool, int64_t time) {
  std::string html = kHtmlHead;
  html += fmt::format("<title>Audit of {0}</title><h1>Audit of {0}</h1>\n", escape_html(report.subject));
  html += summary_html(report, tool, time);
  html += "<h2>GPU code</h2>\n" + coverage_html(report);
  html += "<h2>Findings</h2>\n" + findings_html(report);
  html += "<h2>Size</h2>" + treemap_html(report);
  return html + "</html>\n";
}

}  // namespace slipway::audit
