// Renders the sizes of an audited image's packages as a treemap in HTML.
//
// A treemap shows each package as a rectangle whose area is proportional to the package's size. The layout is
// recursive: split the list of tiles into two parts of about equal size, split the rectangle in the same
// proportion, and lay out each part in its own rectangle.

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "audit/formats/html_parts.hpp"
#include "base/units.hpp"

namespace slipway::audit {
namespace {

// More tiles show more packages, but make each tile smaller. If there are more packages than tiles, the last
// tile stands for all the remaining packages.
constexpr size_t kMaxTiles = 40;
// The treemap is twice as wide as it is high. This value must match the aspect-ratio of .map in html.cpp.
constexpr double kTreemapAspectRatio = 2;
// A tile gets a label only if the tile is larger than this, in percent of the treemap's width and height.
constexpr double kMinLabelWidth = 4;
constexpr double kMinLabelHeight = 7;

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

}  // namespace

std::string treemap_html(const Report& report) {
  const std::vector<Tile> tiles = make_tiles(report);
  std::string html = fmt::format("<p>{} of files. Packages with GPU code are blue.</p><div class=map>\n",
                                 format_size(total_bytes(tiles)));
  if (!tiles.empty()) lay_out_tiles(tiles, {.width = 100, .height = 100}, html);
  return html + "</div>\n";
}

}  // namespace slipway::audit
