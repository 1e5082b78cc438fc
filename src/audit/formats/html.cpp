// Renders the report of an image audit as an HTML page, with a table of which package has code for which GPU,
// the findings, and a treemap of sizes. report_html() is declared in audit/formats.hpp.
//
// A treemap shows each package as a rectangle whose area is proportional to the package's size. The layout is
// recursive: split the list of tiles into two parts of about equal size, split the rectangle in the same
// proportion, and lay out each part in its own rectangle.

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "audit/formats.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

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
td p { margin: 0; overflow-wrap: anywhere } .quiet { color: #5b6675; font-size: .9em }
.native { background: #d3efd9 } .ptx, .jit, .note { background: #dde9f9 } .unknown, .warning { background: #fcefc4 }
.missing, .error { background: #f9d4d1; font-weight: 600 }
.map { position: relative; aspect-ratio: 2 }
.map div { position: absolute; box-sizing: border-box; border: 1px solid #fff; overflow: hidden; text-indent: .3rem;
           font-size: .8rem; white-space: nowrap; background: #dde2e8 }
.map .gpu { background: #b9d4f3 } .map span { display: block }
</style>
)";

// More tiles show more packages, but make each tile smaller. If there are more packages than tiles, the last
// tile stands for all the remaining packages.
constexpr size_t kMaxTiles = 40;
// The treemap is twice as wide as it is high. This value must match the aspect-ratio of .map above.
constexpr double kTreemapAspectRatio = 2;
// A tile gets a label only if the tile is larger than this, in percent of the treemap's width and height.
constexpr double kMinLabelWidth = 4;
constexpr double kMinLabelHeight = 7;

// The result is safe in an element's text, and in a quoted attribute.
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

struct Tile {
  std::string name;
  uint64_t bytes = 0;
  bool has_gpu_code = false;
};

// In percent of the treemap's width and height.
struct Rectangle {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
};

uint64_t total_bytes(std::span<const Tile> tiles) {
  uint64_t total = 0;
  for (const Tile& tile : tiles) total += tile.bytes;
  return total;
}

std::string tile_html(const Tile& tile, const Rectangle& area) {
  const char* css_class = tile.has_gpu_code ? "gpu" : "";
  const std::string name = escape_html(tile.name);
  const std::string size = format_size(tile.bytes);

  std::string html = fmt::format(
      R"(<div class="{}" title="{}: {}" style="left:{:.2f}%;top:{:.2f}%;width:{:.2f}%;height:{:.2f}%">)",
      css_class, name, size, area.left, area.top, area.width, area.height);
  const bool label_fits = area.width > kMinLabelWidth && area.height > kMinLabelHeight;
  if (label_fits) html += fmt::format("{}<span>{}</span>", name, size);
  return html + "</div>\n";
}

// How many tiles go into the first part: as many as fit into half of the bytes. Neither part is empty.
size_t count_tiles_in_first_half(std::span<const Tile> tiles) {
  const uint64_t total = total_bytes(tiles);
  size_t count = 1;
  uint64_t bytes = tiles.front().bytes;
  while (count + 1 < tiles.size() && 2 * (bytes + tiles[count].bytes) <= total) {
    bytes += tiles[count].bytes;
    ++count;
  }
  return count;
}

// `tiles` must not be empty.
void lay_out_tiles(std::span<const Tile> tiles, const Rectangle& area, std::string& html) {
  if (tiles.size() == 1) {
    html += tile_html(tiles.front(), area);
    return;
  }
  const size_t first_count = count_tiles_in_first_half(tiles);
  const std::span<const Tile> first_tiles = tiles.first(first_count);
  const double share =
      static_cast<double>(total_bytes(first_tiles)) / static_cast<double>(total_bytes(tiles));

  // Dividing the longer side keeps the tiles close to square.
  Rectangle first_area = area;
  Rectangle second_area = area;
  const bool is_wider_than_high = kTreemapAspectRatio * area.width > area.height;
  if (is_wider_than_high) {
    first_area.width *= share;
    second_area.left += first_area.width;
    second_area.width -= first_area.width;
  } else {
    first_area.height *= share;
    second_area.top += first_area.height;
    second_area.height -= first_area.height;
  }
  lay_out_tiles(first_tiles, first_area, html);
  lay_out_tiles(tiles.subspan(first_count), second_area, html);
}

// The largest tile comes first.
std::vector<Tile> make_tiles(const Report& report) {
  std::vector<Tile> tiles;
  for (const auto& [name, bytes] : report.sizes) {
    const bool has_gpu_code = std::ranges::count(report.units, name, &CodeUnit::package) > 0;
    tiles.push_back({.name = name, .bytes = bytes, .has_gpu_code = has_gpu_code});
  }
  std::ranges::stable_sort(tiles, std::greater(), &Tile::bytes);

  if (tiles.size() > kMaxTiles) {
    const uint64_t other_bytes = total_bytes(std::span(tiles).subspan(kMaxTiles - 1));
    tiles.resize(kMaxTiles);
    tiles.back() = {.name = "all others", .bytes = other_bytes};
  }
  return tiles;
}

std::string treemap_html(const Report& report) {
  const std::vector<Tile> tiles = make_tiles(report);
  std::string html = fmt::format("<p>{} of files. Packages with GPU code are blue.</p><div class=map>\n",
                                 format_size(total_bytes(tiles)));
  if (!tiles.empty()) lay_out_tiles(tiles, {.width = 100, .height = 100}, html);
  return html + "</div>\n";
}

// HTML allows the end tags of rows and cells to be left out, here and in findings_html().
std::string coverage_html(const Report& report) {
  if (report.units.empty()) return "<p>There is no GPU code.</p>\n";
  const std::vector<gpu::Target> gpus = report.displayed_gpus();

  std::string html = "<div class=wide><table><tr><th>Package";
  for (const gpu::Target& target : gpus) html += "<th>" + escape_html(target.name());
  for (const auto& [package, verdicts] : report.verdicts_by_package(gpus)) {
    html += "\n<tr><td>" + escape_html(package);
    for (const gpu::Verdict verdict : verdicts) html += fmt::format("<td class={0}>{0}", name_of(verdict));
  }
  return html + "</table></div>\n<p>" + escape_html(report.coverage_summary()) + "</p>\n";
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

std::string report_html(const Report& report) {
  std::string html = kHtmlHead;
  html += fmt::format("<title>Audit of {0}</title><h1>Audit of {0}</h1>\n", escape_html(report.subject));
  html += "<p>" + report.finding_counts() + "</p>\n";
  html += "<h2>GPU code</h2>\n" + coverage_html(report);
  html += "<h2>Findings</h2>\n" + findings_html(report);
  html += "<h2>Size</h2>" + treemap_html(report);
  return html + "</html>\n";
}

}  // namespace slipway::audit
