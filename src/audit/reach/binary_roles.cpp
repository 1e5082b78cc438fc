// Guesses which role a binary has in an image.

#include "audit/reach/binary_roles.hpp"

#include <re2/re2.h>

#include <map>
#include <set>

#include "base/text.hpp"

namespace slipway::audit {
namespace {

// The CPU architecture that most binaries have, as an ELF e_machine value.
uint16_t most_common_machine(const std::vector<Binary>& binaries) {
  std::map<uint16_t, size_t> counts;
  for (const Binary& binary : binaries) ++counts[binary.dynamic->machine];

  uint16_t most_common = 0;
  size_t highest_count = 0;
  for (const auto& [machine, count] : counts) {
    if (count <= highest_count) continue;
    most_common = machine;
    highest_count = count;
  }
  return most_common;
}

}  // namespace

bool is_in_unused_directory(const RootPath& path) {
  static const RE2 pattern(R"(/(?:stubs|\.cache|pkgs|debug|tests?|nsight[^/]*)/)");
  return RE2::PartialMatch(path.str(), pattern);
}

bool is_left_by_setuptools(const RootPath& path) {
  return path.str().find("/build/lib.linux-") != std::string::npos;
}

std::vector<const Binary*> find_entry_points(const std::vector<Binary>& binaries) {
  std::set<std::string> needed_names;
  for (const Binary& binary : binaries) {
    needed_names.insert(binary.dynamic->needed.begin(), binary.dynamic->needed.end());
  }
  const uint16_t machine = most_common_machine(binaries);

  std::vector<const Binary*> entry_points;
  for (const Binary& binary : binaries) {
    const DynamicInfo& dynamic = *binary.dynamic;
    const bool is_needed = needed_names.contains(dynamic.soname) || needed_names.contains(binary.path.name());
    if (is_needed && !dynamic.is_python_module) continue;
    if (dynamic.machine == machine && !is_in_unused_directory(binary.path)) entry_points.push_back(&binary);
  }
  return entry_points;
}

std::string name_without_versions(const RootPath& binary) {
  static const RE2 toolkit_or_number(R"((?:cuda|cu|rocm|xpu|cpu|hpu)?\d*\b|\d+)");
  auto [stem, extension] = cut(binary.name(), '.');
  RE2::GlobalReplace(&stem, toolkit_or_number, "");
  return stem + "." + extension.value_or("");
}

bool is_family_of_builds(const std::vector<const Binary*>& libraries) {
  constexpr size_t kSmallestFamily = 3;
  std::map<std::string, size_t> counts;
  for (const Binary* library : libraries) {
    if (++counts[name_without_versions(library->path)] == kSmallestFamily) return true;
  }
  return false;
}

bool is_plugin(const Binary& binary) {
  static const RE2 pattern(R"(/plugins?/|/lib(?:64)?/(?:[^/]+/)*[^/]+/[^/]+$)");
  const bool is_in_multiarch_directory = binary.path.parent().name().ends_with("-linux-gnu");
  return !binary.dynamic->is_program && !is_in_multiarch_directory &&
         RE2::PartialMatch(binary.path.str(), pattern);
}

}  // namespace slipway::audit
