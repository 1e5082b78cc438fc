// Counts and reports the bytes that an image layer wastes: files of earlier layers that it overwrites or
// deletes, and the caches, package archives and build tools that it leaves behind.

#include "audit/rules/layers/waste.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/units.hpp"

namespace slipway::audit {
namespace {

// Less waste than this is not reported.
constexpr uint64_t kMinReportedWaste = kMiB;
// Waste is a warning from this size, or from half of the layer's size. Smaller waste is a note.
constexpr uint64_t kMinWasteForWarning = 100 * kMiB;
// Build tools may be needed at run time. They have a higher threshold, and are never more than a note.
constexpr uint64_t kMinReportedBuildTools = 50 * kMiB;

struct WasteRule {
  const char* name;
  uint64_t LayerWaste::*bytes;
  const char* description;  // follows the layer's label in the message
  const char* remedy;
};

constexpr WasteRule kWasteRules[] = {
    {.name = "OverwrittenFiles",
     .bytes = &LayerWaste::overwritten,
     .description = "overwrites files of earlier layers, which still ship",
     .remedy = "set owners and modes in the step that writes the files, or build with --layers packages"},
    {.name = "DeletedFiles",
     .bytes = &LayerWaste::deleted,
     .description = "deletes files of earlier layers, which still ship",
     .remedy = "delete the files in the step that writes them, or build with --layers packages"},
    {.name = "CacheFiles",
     .bytes = &LayerWaste::caches,
     .description = "leaves caches",
     .remedy = "use RUN --mount=type=cache"},
    {.name = "WheelFiles",
     .bytes = &LayerWaste::wheels,
     .description = "leaves wheels or package files",
     .remedy = "install the packages from RUN --mount=type=bind"},
};

bool is_cache_file(const std::string& path) {
  static const RE2 pattern(R"(/\.cache/|/\.ccache/)"
                           R"(|^/var/cache/(?:apt|dnf|yum)/|^/var/lib/apt/lists/)"
                           R"(|conda[^/]*/pkgs/|/\.cargo/registry/|/\.npm/)");
  return RE2::PartialMatch(path, pattern);
}

bool is_leftover_package_archive(const std::string& path) {
  static const RE2 pattern(R"(\.(?:whl|deb|rpm|conda)$)");
  // Python keeps wheels in these two places, to install pip into new virtual environments.
  const bool is_bundled_with_python =
      path.find("/ensurepip/") != std::string::npos || path.starts_with("/usr/share/");
  return !is_bundled_with_python && RE2::PartialMatch(path, pattern);
}

bool is_build_tool_or_static_library(const std::string& path) {
  static const RE2 pattern(R"(/lib(?:exec)?/gcc/)"
                           R"(|/bin/(?:nvcc|cicc|clang[\d-]*|cmake|bazel\w*|rustc|cargo)$)"
                           R"(|/\.rustup/|/cmake/data/|\.a$)");
  return RE2::PartialMatch(path, pattern);
}

}  // namespace

uint64_t total_file_size(const image::Node& node) {
  uint64_t size = node.info.size;
  for (const auto& [name, child] : node.children) size += total_file_size(*child);
  return size;
}

void count_hidden_bytes(const image::Node& before, const image::NodePtr& after, LayerWaste& waste) {
  // The two trees share every node that the layer does not touch.
  if (&before == after.get()) return;
  if (!after) {
    waste.deleted += total_file_size(before);
    return;
  }
  // A directory's own size is 0.
  waste.overwritten += before.info.size;
  for (const auto& [name, child] : before.children) count_hidden_bytes(*child, after->child(name), waste);
}

void count_unneeded_file(const RootPath& path, uint64_t size, LayerWaste& waste) {
  if (is_cache_file(path.str())) {
    waste.caches += size;
  } else if (is_leftover_package_archive(path.str())) {
    waste.wheels += size;
  } else if (is_build_tool_or_static_library(path.str())) {
    waste.build_tools += size;
  }
}

void report_layer_waste(AuditContext& context, const LayerWaste& waste, const std::string& layer_label) {
  for (const WasteRule& rule : kWasteRules) {
    const uint64_t bytes = waste.*rule.bytes;
    if (bytes < kMinReportedWaste) continue;

    const bool is_large = bytes >= kMinWasteForWarning || 2 * bytes >= waste.size;
    context.add_finding({
        .rule = rule.name,
        .severity = is_large ? Severity::Warning : Severity::Note,
        .message = fmt::format("{} {}: {} of waste", layer_label, rule.description, format_size(bytes)),
        .remedy = rule.remedy,
        .path = "/",
    });
  }

  if (waste.build_tools < kMinReportedBuildTools) return;
  context.add_finding({
      .rule = "BuildTools",
      .severity = Severity::Note,
      .message = fmt::format("{} adds {} of compilers, build tools and static libraries", layer_label,
                             format_size(waste.build_tools)),
      .remedy = "unless the tools are used at run time, keep them in a build stage",
      .path = "/",
  });
}

}  // namespace slipway::audit
