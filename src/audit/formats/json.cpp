// Renders the report of an image audit as JSON. Users' scripts depend on the keys, which docs/audit.md lists.
// report_json() is declared in audit/formats.hpp.

#include <nlohmann/json.hpp>

#include "audit/formats.hpp"

namespace slipway::audit {
namespace {

Json target_names_json(const std::vector<gpu::Target>& targets) {
  Json names = Json::array();
  for (const gpu::Target& target : targets) names.push_back(target.name());
  return names;
}

const char* code_form_name(gpu::Code::Form form) {
  if (form == gpu::Code::Form::Machine) return "native";
  if (form == gpu::Code::Form::Ptx) return "ptx";
  return "lto";
}

Json code_entries_json(const gpu::CodeList& code_list) {
  Json entries = Json::array();
  for (const auto& [code, amount] : code_list.entries) {
    entries.push_back({{"target", code.target_name()},
                       {"form", code_form_name(code.form)},
                       {"embedded", code.embedded},
                       {"count", amount.count},
                       {"bytes", amount.bytes}});
  }
  return entries;
}

// An element for each code unit: a file or directory with GPU code, or a package that compiles at run time.
Json gpu_code_json(const Report& report) {
  Json units = Json::array();
  for (const CodeUnit& unit : report.units) {
    units.push_back({{"path", unit.path},
                     {"package", unit.package},
                     {"entries", code_entries_json(unit.code)},
                     {"unreadable", unit.code.unreadable.has_value()}});
  }
  return units;
}

// An element for each combination of a code unit and a GPU.
Json coverage_json(const Report& report) {
  const std::vector<gpu::Target> gpus = report.displayed_gpus();
  Json verdicts = Json::array();
  for (const CodeUnit& unit : report.units) {
    for (const gpu::Target& target : gpus) {
      verdicts.push_back({{"path", unit.path},
                          {"package", unit.package},
                          {"gpu", target.name()},
                          {"verdict", name_of(unit.verdict_for(target))}});
    }
  }
  return verdicts;
}

Json packages_json(const Report& report) {
  Json packages = Json::array();
  for (const Package& package : report.packages) {
    packages.push_back({{"kind", package.kind},
                        {"name", package.name},
                        {"version", package.version},
                        {"license", package.license},
                        {"size", package.size}});
  }
  return packages;
}

Json driver_needs_json(const Report& report) {
  Json needs = Json::array();
  for (const DriverNeed& need : report.driver_needs) {
    needs.push_back({{"toolkit", gpu::toolkit_name(need.driver.vendor)},
                     {"driver", need.driver.str()},
                     {"cause", need.cause},
                     {"package", need.package},
                     {"path", need.path}});
  }
  return needs;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json layers_json(const Report& report) {
  Json layers = Json::array();
  for (const LayerWaste& waste : report.layer_waste) {
    layers.push_back({{"layer", waste.layer_number},
                      {"step", waste.step},
                      {"size", waste.size},
                      {"overwritten", waste.overwritten},
                      {"deleted", waste.deleted},
                      {"caches", waste.caches},
                      {"wheels", waste.wheels},
                      {"build_tools", waste.build_tools}});
  }
  return layers;
}

}  // namespace

Json report_json(const Report& report) {
  return {{"schema", 1},
          {"subject", report.subject},
          {"digest", text_or_null(report.digest)},
          {"oldest_driver", text_or_null(report.oldest_driver())},
          {"driver_needs", driver_needs_json(report)},
          {"processor_level", text_or_null(report.processor_level())},
          {"gpus", target_names_json(report.gpus)},
          {"supported_gpus", target_names_json(report.supported_gpus)},
          {"gpu_code_bytes", report.gpu_code_bytes},
          {"bytes_for_other_gpus", report.bytes_for_other_gpus},
          {"coverage", coverage_json(report)},
          {"gpu_code", gpu_code_json(report)},
          {"packages", packages_json(report)},
          {"layers", layers_json(report)}};
}

}  // namespace slipway::audit
