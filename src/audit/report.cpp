#include "audit/report.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::audit {
namespace {

void declare_component(const Json& component, const Json& wheels, Declared& declared) {
  std::vector<std::string> names = strings_at(component, "provides");
  const std::string name = string_at(component, "name");
  for (const Json& wheel : wheels) {
    if (string_at(wheel, "component") == name)
      names.push_back(python_name(cut(string_at(wheel, "file"), '-').before));
  }
  declared.provided.insert(names.begin(), names.end());
  names.push_back(name);
  for (const std::string& one : names) {
    for (const std::string& need : strings_at(component, "relax")) declared.relax[one].insert(need);
    if (!bool_at(component, "declared_gap")) continue;
    std::set<std::string>& kept = declared.gaps[one];
    for (const gpu::Target& target : gpu::parse_targets(join(strings_at(component, "gpus"), ",")))
      kept.insert(target.processor);
  }
}

void take_stock(Audit& audit) {
  const Inventory& inventory = audit.inventory;
  Report& report = audit.report;
  for (const std::string& line : split(inventory.text_of(RootPath("/etc/os-release")), '\n')) {
    if (line.starts_with("ID=")) report.distribution = replace_all(line.substr(3), "\"", "");
  }
  report.packages = audit.packages.all();
  image::walk(inventory.root, [&](const RootPath& path, const image::Node& node) {
    if (node.info.size == 0) return;
    const std::vector<std::string> parts = path.parent().parts();
    const bool is_named = audit.packages.owner(path) != nullptr || inventory.site_of(path);
    report.sizes[is_named
                     ? audit.packages.name_for(path)
                     : "/" + join({parts.begin(), parts.begin() + std::min<ptrdiff_t>(2, std::ssize(parts))},
                                  "/")] += node.info.size;
  });
}

// GPU code is judged by the package, so all of that package's code must be idle.
bool concerns_only_the_base(const Finding& finding, const Audit& audit) {
  const InheritedFiles& inherited = *audit.inherited;
  if (!finding.rule.ends_with("Code")) return inherited.is_idle(RootPath(finding.path));
  return std::ranges::all_of(audit.report.units, [&](const CodeUnit& unit) {
    if (unit.package != finding.package) return true;
    return inherited.is_idle(RootPath(unit.path)) &&
           (unit.library.empty() || !inherited.loads_library(unit.library));
  });
}

void excuse_the_base(Audit& audit) {
  for (Finding& finding : audit.report.findings) {
    if (finding.severity == Severity::Note || !concerns_only_the_base(finding, audit)) continue;
    finding.severity = Severity::Note;
    finding.remedy = "the base came with this, and nothing of the stack loads it";
  }
}

}  // namespace

gpu::Verdict CodeUnit::on(const gpu::Target& gpu) const {
  const bool compiles = compiles_at_run_time && jit_vendor.value_or(gpu.vendor) == gpu.vendor;
  return std::min(code.on(gpu), compiles ? gpu::Verdict::Jit : gpu::Verdict::Missing);
}

std::vector<gpu::Target> Report::columns() const {
  if (!gpus.empty()) return gpus;
  std::vector<gpu::Target> result;
  for (const gpu::Vendor vendor : {gpu::Vendor::Nvidia, gpu::Vendor::Amd}) {
    for (const gpu::Target& target : gpu::known_targets(vendor)) {
      const auto is_for_it = [&](const auto& entry) {
        return vendor == gpu::Vendor::Nvidia ? entry.first.target.processor == target.processor
                                             : entry.first.on(target) != gpu::Verdict::Missing;
      };
      if (std::ranges::any_of(
              units, [&](const CodeUnit& unit) { return std::ranges::any_of(unit.code.entries, is_for_it); }))
        result.push_back(target);
    }
  }
  return result;
}

// A package serves a GPU if any of its files does, since many have a library for each generation. A directory
// of kernels is different: the library beside it is useless without them.
std::map<std::string, std::vector<gpu::Verdict>> Report::table(const std::vector<gpu::Target>& some) const {
  std::map<std::string, std::map<std::string, std::vector<gpu::Verdict>>> parts;
  for (const CodeUnit& unit : units) {
    if (unit.is_hollow()) continue;
    auto& best = parts[unit.package].try_emplace(unit.part, some.size(), gpu::Verdict::Missing).first->second;
    for (size_t i = 0; i < some.size(); ++i) best[i] = std::min(best[i], unit.on(some[i]));
  }
  std::map<std::string, std::vector<gpu::Verdict>> rows;
  for (const auto& [package, by_library] : parts) {
    auto& worst = rows.try_emplace(package, some.size(), gpu::Verdict::Native).first->second;
    for (const auto& part : by_library) {
      for (size_t i = 0; i < some.size(); ++i) worst[i] = std::max(worst[i], part.second[i]);
    }
  }
  return rows;
}

size_t Report::count(Severity severity) const {
  return std::ranges::count(findings, severity, &Finding::severity);
}

std::string Report::summary() const {
  std::vector<std::string> names;
  for (const gpu::Target& target : supported) names.push_back(target.name());
  const std::string served = names.empty() ? "No GPU is served by every package."
                                           : "Every package serves " + join(names, ", ") + ".";
  return served + " GPU code takes " + format_size(code_bytes) +
         (gpus.empty()
              ? "."
              : ", of which " + format_size(bytes_for_other_gpus) + " is for GPUs that were not asked for.");
}

std::string Report::tally() const {
  std::vector<std::string> parts;
  for (const Severity severity : {Severity::Error, Severity::Warning, Severity::Note})
    parts.push_back(std::to_string(count(severity)) + " " + name_of(severity) +
                    (count(severity) == 1 ? "" : "s"));
  return join(parts, ", ");
}

Declared Declared::read(const Inventory& inventory) {
  Declared declared;
  const std::string_view text = inventory.text_of(RootPath("/usr/share/slipway/manifest.json"));
  if (text.empty()) return declared;
  try {
    const Json manifest = parse_json(text, "the manifest");
    for (const Json& component : array_at(manifest, "components"))
      declare_component(component, array_at(manifest, "wheels"), declared);
    const Json& relax = object_at(manifest, "relax");
    for (const auto& entry : relax.items()) {
      for (const std::string& need : strings_at(relax, entry.key().c_str()))
        declared.relax[entry.key()].insert(need);
    }
  } catch (const Error&) {
    return {};  // then nothing is excused
  }
  for (const std::string& line : split(inventory.text_of(RootPath("/usr/share/slipway/files")), '\n')) {
    if (const auto [component, path] = cut(line, ' '); path)
      declared.component_of[inventory.resolve(RootPath(*path)).str()] = component;
  }
  return declared;
}

void Audit::add(std::string rule, Severity severity, const std::string& path, std::string message,
                std::string remedy) {
  const Package* owner = packages.owner(RootPath(path));
  report.findings.push_back({std::move(rule), severity, std::move(message), std::move(remedy), std::nullopt,
                             path, owner == nullptr ? "" : owner->name});
}

Report survey(const Inventory& inventory) {
  Audit audit{inventory};
  check_coverage(audit);
  take_stock(audit);
  return std::move(audit.report);
}

Report audit(const Inventory& inventory, const std::vector<gpu::Target>& gpus,
             const std::optional<StackOrigin>& origin) {
  Audit audit{inventory};
  if (origin) audit.inherited.emplace(inventory, audit.packages, *origin);
  Report& report = audit.report;
  report.gpus = gpus;
  for (gpu::Target& target : report.gpus) {
    if (target.vendor == gpu::Vendor::Nvidia)
      target = {target.vendor, target.processor};  // a device has no variant
  }
  for (const auto check : {check_coverage, check_linking, check_python, check_layers}) check(audit);
  if (origin) excuse_the_base(audit);
  if (!inventory.unread.empty()) {
    audit.add("Unreadable", Severity::Warning, inventory.unread[0],
              std::to_string(inventory.unread.size()) +
                  " files or folders cannot be read, so nothing is known of them",
              "audit as a user who may read them");
  }
  take_stock(audit);
  std::ranges::stable_sort(report.findings, {}, &Finding::severity);
  return std::move(report);
}

}  // namespace slipway::audit
