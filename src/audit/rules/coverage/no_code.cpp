// Reports an image or a directory in which nothing could use a GPU.

#include "audit/rules/coverage/no_code.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "audit/knowledge/knowledge.hpp"

namespace slipway::audit {
namespace {

// The audit does not look inside wheels. Returns whether there are any.
bool warn_about_unread_wheels(AuditContext& context) {
  std::vector<std::string> wheels;
  image::walk(context.inventory.root, [&](const RootPath& path, const image::Node& node) {
    // A wheel for the platform "any" is pure Python.
    const bool is_binary_wheel = path.str().ends_with(".whl") && !path.str().ends_with("-any.whl");
    if (is_binary_wheel && !node.is_directory()) wheels.push_back(path.str());
  });
  if (wheels.empty()) return false;

  std::string message = "wheels are not looked into, so nothing is known of this one";
  if (wheels.size() > 1) message += fmt::format(" and {} more", wheels.size() - 1);
  context.add_finding({
      .rule = "UnknownCode",
      .severity = Severity::Warning,
      .message = message,
      .remedy = "install the wheels, as with pip install --target DIR, and audit that directory",
      .path = wheels.front(),
  });
  return true;
}

// Loose files, such as a build context or an image of data, are not meant to use a GPU by themselves.
bool holds_software(const AuditContext& context) {
  const Inventory& inventory = context.inventory;
  const bool has_system =
      inventory.is_system() && (inventory.root->child("etc") || inventory.root->child("bin"));
  return has_system || !context.loader.binaries().empty() || !context.packages.installed().empty();
}

// With a library such as NVRTC, a program needs no compiled GPU code.
bool has_gpu_compiler(const Loader& loader) {
  return std::ranges::any_of(loader.binaries(), [](const Binary& binary) {
    return std::ranges::any_of(knowledge().about_library(binary.path.name()),
                               &PackageKnowledge::is_gpu_compiler);
  });
}

}  // namespace

void check_for_any_gpu_code(AuditContext& context) {
  const Report& report = context.report;
  if (!report.units.empty()) return;
  if (!context.inventory.is_system() && warn_about_unread_wheels(context)) return;
  if (report.gpus.empty() || has_gpu_compiler(context.loader)) return;

  context.add_finding({
      .rule = "NoGpuCode",
      .severity = holds_software(context) ? Severity::Error : Severity::Warning,
      .message = "there is no GPU code at all, so nothing can use " + report.gpus.front().name(),
      .remedy = "install the GPU builds of your packages; a build that sees no GPU often compiles for the "
                "CPU alone",
      .path = "/",
  });
}

}  // namespace slipway::audit
