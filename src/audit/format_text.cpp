#include <fmt/core.h>

#include "audit/formats.hpp"
#include "base/terminal_text.hpp"
#include "base/text.hpp"

namespace slipway::audit {

std::string coverage_text(const Report& report) {
  const std::vector<gpu::Target> columns = report.columns();
  const auto rows = report.table(columns);
  size_t width = 7;
  for (const auto& row : rows) width = std::max(width, std::min<size_t>(40, row.first.size()));
  if (rows.empty()) return "There is no GPU code.\n\n";
  constexpr size_t kColumnsABlock = 10;
  std::string text;
  for (size_t first = 0; first < std::max<size_t>(1, columns.size()); first += kColumnsABlock) {
    const auto add_row = [&](const std::string& name, const auto& cell) {
      std::string line = fmt::format("{:{}}", fit(clean_text(printable(name)), width), width);
      for (size_t i = first; i < std::min(columns.size(), first + kColumnsABlock); ++i)
        line += fmt::format("  {:{}}", cell(i), std::max<size_t>(7, columns[i].name().size()));
      text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    };
    add_row("PACKAGE", [&](size_t i) { return columns[i].name(); });
    for (const auto& row : rows) add_row(row.first, [&](size_t i) { return name_of(row.second[i]); });
    text += "\n";
  }
  return text + report.summary() + "\n\n";
}

}  // namespace slipway::audit
