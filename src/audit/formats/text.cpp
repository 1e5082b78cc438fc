// Renders, for a terminal, the audit's table of GPU support. The table has a row for each package and a
// column for each GPU, and each cell is a verdict that says whether and how the package runs on the GPU:
//
//   PACKAGE  sm_80    sm_90
//   torch    native   native
//   triton   jit      jit
//
// coverage_text() is declared in audit/formats.hpp.

#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/formats.hpp"
#include "base/terminal_text.hpp"

namespace slipway::audit {
namespace {

// The width of the heading "PACKAGE", and of the longest verdicts.
constexpr size_t kMinColumnWidth = 7;
// These two limits keep lines short. Longer package names are cut, and further GPUs start a new block.
constexpr size_t kMaxPackageWidth = 40;
constexpr size_t kGpusPerBlock = 10;

size_t package_column_width(const VerdictTable& table) {
  size_t width = kMinColumnWidth;
  for (const auto& [package, verdicts] : table) width = std::max(width, package.size());
  return std::min(width, kMaxPackageWidth);
}

std::string package_cell(const std::string& package, size_t width) {
  return fmt::format("{:{}}", truncate_to_width(clean_text(printable(package)), width), width);
}

std::string gpu_cell(const std::string& text, const gpu::Target& column) {
  return fmt::format("  {:{}}", text, std::max(kMinColumnWidth, column.name().size()));
}

// Removes the padding after the last cell.
std::string finish_row(const std::string& row) { return row.substr(0, row.find_last_not_of(' ') + 1) + "\n"; }

// The heading and all rows, for up to kGpusPerBlock GPUs from `first_gpu` on.
std::string table_block(const VerdictTable& table, const std::vector<gpu::Target>& gpus, size_t first_gpu) {
  const size_t end_gpu = std::min(gpus.size(), first_gpu + kGpusPerBlock);
  const size_t package_width = package_column_width(table);

  std::string heading = package_cell("PACKAGE", package_width);
  for (size_t i = first_gpu; i < end_gpu; ++i) heading += gpu_cell(gpus[i].name(), gpus[i]);
  std::string block = finish_row(heading);

  for (const auto& [package, verdicts] : table) {
    std::string row = package_cell(package, package_width);
    for (size_t i = first_gpu; i < end_gpu; ++i) row += gpu_cell(name_of(verdicts[i]), gpus[i]);
    block += finish_row(row);
  }
  return block + "\n";
}

}  // namespace

std::string coverage_text(const Report& report) {
  const std::vector<gpu::Target> gpus = report.displayed_gpus();
  const VerdictTable table = report.verdicts_by_package(gpus);
  if (table.empty()) return "There is no GPU code.\n\n";

  // The first block lists the packages even if there is no GPU to show.
  std::string text = table_block(table, gpus, 0);
  for (size_t first_gpu = kGpusPerBlock; first_gpu < gpus.size(); first_gpu += kGpusPerBlock) {
    text += table_block(table, gpus, first_gpu);
  }
  return text + report.coverage_summary() + "\n\n";
}

}  // namespace slipway::audit
