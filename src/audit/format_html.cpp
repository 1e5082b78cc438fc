#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "audit/formats.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::audit {
namespace {

constexpr const char* kHead = R"(<!DOCTYPE html>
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

std::string html(std::string_view text) {
  std::string out;
  for (const char c : printable(text))
    out += std::string_view("<>&\"'").find(c) == std::string_view::npos
               ? std::string(1, c)
               : fmt::format("&#{};", static_cast<int>(c));
  return out;
}

struct Tile {
  std::string name;
  uint64_t bytes;
  bool has_code;
};

struct Box {
  double x, y, width, height;  // in per cent of the map, which is twice as wide as high
};

// Halves the tiles by weight, and the box along its longer side.
void lay_tiles(std::span<const Tile> tiles, Box box, std::string& out) {
  if (tiles.size() == 1) {
    out += fmt::format(
        R"(<div class="{}" title="{}: {}" style="left:{:.2f}%;top:{:.2f}%;width:{:.2f}%;height:{:.2f}%">)",
        tiles[0].has_code ? "gpu" : "", html(tiles[0].name), format_size(tiles[0].bytes), box.x, box.y,
        box.width, box.height);
    if (box.width > 4 && box.height > 7)
      out += fmt::format("{}<span>{}</span>", html(tiles[0].name), format_size(tiles[0].bytes));
    out += "</div>\n";
    return;
  }
  uint64_t total = 0;
  for (const Tile& tile : tiles) total += tile.bytes;
  size_t count = 1;
  uint64_t first = tiles[0].bytes;
  while (count + 1 < tiles.size() && 2 * (first + tiles[count].bytes) <= total) first += tiles[count++].bytes;
  const double share = static_cast<double>(first) / static_cast<double>(total);
  const bool across = 2 * box.width > box.height;
  const Box head{box.x, box.y, box.width * (across ? share : 1), box.height * (across ? 1 : share)};
  lay_tiles(tiles.first(count), head, out);
  lay_tiles(tiles.subspan(count),
            across ? Box{box.x + head.width, box.y, box.width - head.width, box.height}
                   : Box{box.x, box.y + head.height, box.width, box.height - head.height},
            out);
}

std::string size_map(const Report& report) {
  constexpr size_t kMostTiles = 40;
  std::vector<Tile> tiles;
  uint64_t total = 0;
  for (const auto& [name, bytes] : report.sizes) {
    tiles.push_back({name, bytes, std::ranges::count(report.units, name, &CodeUnit::package) > 0});
    total += bytes;
  }
  std::ranges::stable_sort(tiles, std::greater(), &Tile::bytes);
  for (; tiles.size() > kMostTiles; tiles.pop_back())
    tiles[kMostTiles - 1] = {"all others", tiles[kMostTiles - 1].bytes + tiles.back().bytes, false};
  std::string out =
      fmt::format("<h2>Size</h2><p>{} of files. Packages with GPU code are blue.</p><div class=map>\n",
                  format_size(total));
  if (!tiles.empty()) lay_tiles(tiles, {0, 0, 100, 100}, out);
  return out + "</div>\n";
}

std::string coverage_table(const Report& report) {
  if (report.units.empty()) return "<p>There is no GPU code.</p>\n";
  const std::vector<gpu::Target> columns = report.columns();
  std::string out = "<div class=wide><table><tr><th>Package";
  for (const gpu::Target& target : columns) out += "<th>" + html(target.name());
  for (const auto& [package, verdicts] : report.table(columns)) {
    out += "\n<tr><td>" + html(package);
    for (const gpu::Verdict verdict : verdicts) out += fmt::format("<td class={0}>{0}", name_of(verdict));
  }
  return out + "</table></div>\n<p>" + html(report.summary()) + "</p>\n";
}

}  // namespace

std::string report_html(const Report& report) {
  std::string out = kHead + fmt::format("<title>Audit of {0}</title><h1>Audit of {0}</h1>\n<p>{1}</p>\n",
                                        html(report.subject), report.tally());
  out += "<h2>GPU code</h2>\n" + coverage_table(report) + "<h2>Findings</h2>\n";
  out += report.findings.empty() ? "<p>None.</p>" : "<table class=findings>\n";
  for (const Finding& finding : report.findings) {
    out += fmt::format("<tr><td class={0}>{0}<td>{1}<td><p>{2}<p class=quiet>{3}<p class=quiet>{4}\n",
                       name_of(finding.severity), html(finding.rule), html(finding.message),
                       finding.path == "/" ? "" : html(finding.path), html(finding.remedy));
  }
  return out + (report.findings.empty() ? "" : "</table>\n") + size_map(report) + "</html>\n";
}

}  // namespace slipway::audit
