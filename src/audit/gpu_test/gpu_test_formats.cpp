// Renders the result of `slipway test` as text and as JSON. docs/gpu-test.md lists the keys.
// The functions are declared in gpu_test.hpp.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "audit/gpu_test/gpu_test.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

std::string describe_refusals(const UnitTest& unit) {
  std::vector<std::string> parts;
  for (const auto& [error, count] : unit.refused) parts.push_back(fmt::format("{} with {}", count, error));
  return join(parts, ", ");
}

std::string packages_table(const DeviceTest& device) {
  struct Row {
    gpu::Verdict verdict = gpu::Verdict::Missing;
    size_t loaded = 0;
    size_t refused = 0;
  };
  std::map<std::string, Row> rows;
  size_t width = std::string_view("PACKAGE").size();
  for (const UnitTest& unit : device.units) {
    const std::string package = printable(unit.package);
    Row& row = rows[package];
    row.verdict = std::min(row.verdict, unit.verdict);
    row.loaded += unit.loaded;
    for (const auto& [error, count] : unit.refused) row.refused += count;
    width = std::max(width, package.size());
  }
  if (rows.empty()) return "There is no module for this vendor's driver to load.\n";

  std::string text =
      fmt::format("{:{}}  {:7}  {:>7}  {:>7}\n", "PACKAGE", width, "AUDIT", "LOADED", "REFUSED");
  for (const auto& [package, row] : rows) {
    text += fmt::format("{:{}}  {:7}  {:7}  {:7}\n", package, width, name_of(row.verdict), row.loaded,
                        row.refused);
  }
  return text;
}

std::string device_text(const DeviceTest& device) {
  std::string text = fmt::format("{} ({})", printable(device.product), device.target.name());
  if (!device.driver_version.empty()) text += ", driver " + device.driver_version;
  text += "\n\n" + packages_table(device) + "\n";

  size_t agreeing = 0;
  size_t skipped = 0;
  for (const UnitTest& unit : device.units) {
    const std::string path = printable(unit.path);
    skipped += unit.skipped;
    if (!unit.agrees() && (unit.refused.empty() || !unit.is_expected_to_load())) {
      text += fmt::format("The audit was wrong: {} loads code that the audit expects to fail.\n", path);
    } else if (!unit.agrees()) {
      text += fmt::format("The audit was wrong: it says {} of {}, but the driver refused {}.\n",
                          name_of(unit.verdict), path, describe_refusals(unit));
    } else {
      ++agreeing;
      if (unit.is_ptx_too_new)
        text += fmt::format("The PTX of {} is too new for this driver, which refused {}.\n", path,
                            describe_refusals(unit));
    }
  }
  for (const std::string& package : device.failed_packages)
    text += printable(package) + " does not run on this GPU.\n";
  for (const std::string& path : device.untested_paths)
    text += printable(path) + " has no module that the driver can load by itself.\n";
  if (skipped > 0)
    text +=
        fmt::format("{} more modules have only PTX for this GPU; --all-ptx compiles them too.\n", skipped);
  return text + fmt::format("The driver agrees with the audit on {} of {} files.\n\n", agreeing,
                            device.units.size());
}

Json unit_test_json(const UnitTest& unit) {
  return {{"path", unit.path},
          {"package", unit.package},
          {"verdict", name_of(unit.verdict)},
          {"ptx_too_new", unit.is_ptx_too_new},
          {"loaded", unit.loaded},
          {"refused", unit.refused},
          {"skipped", unit.skipped},
          {"surprises", unit.surprises},
          {"agrees", unit.agrees()}};
}

}  // namespace

std::string gpu_test_text(const GpuTestReport& report) {
  std::string text;
  for (const DeviceTest& device : report.devices) text += device_text(device);
  for (const SmokeTestResult& test : report.smoke_tests) {
    if (test.status == 0) {
      text += fmt::format("The smoke test of {} passed.\n", printable(test.name));
      continue;
    }
    text +=
        fmt::format("The smoke test of {} failed with exit status {}:\n", printable(test.name), test.status);
    for (const std::string& line : split(trim(test.output), '\n')) text += "  | " + printable(line) + "\n";
  }
  if (!report.has_tested_something()) text += "There is no GPU code and no gpu_smoke script to try.\n";
  return text + (report.has_passed() ? "Passed.\n" : "Failed.\n");
}

Json gpu_test_json(const GpuTestReport& report, const std::string& tool) {
  Json devices = Json::array();
  for (const DeviceTest& device : report.devices) {
    Json files = Json::array();
    for (const UnitTest& unit : device.units) files.push_back(unit_test_json(unit));
    devices.push_back({{"gpu", device.target.name()},
                       {"product", device.product},
                       {"driver", device.driver_version},
                       {"files", files},
                       {"failed_packages", device.failed_packages},
                       {"untested", device.untested_paths}});
  }
  Json smoke_tests = Json::array();
  for (const SmokeTestResult& test : report.smoke_tests) {
    smoke_tests.push_back({{"name", test.name}, {"status", test.status}, {"output", test.output}});
  }
  return {{"schema", 1},
          {"tool", tool},
          {"subject", report.subject},
          {"digest", report.digest},
          {"passed", report.has_passed()},
          {"devices", devices},
          {"smoke_tests", smoke_tests}};
}

}  // namespace slipway::audit
