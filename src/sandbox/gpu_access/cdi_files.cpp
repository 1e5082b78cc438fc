// Parses the host's Container Device Interface (CDI) specifications, and leaves out what cannot be used.
//
// A CDI specification is a YAML or JSON file that a vendor's tool generates on the host:
//
//   kind: nvidia.com/gpu
//   devices:
//   - name: "0"
//     containerEdits: ...    what this device needs
//   containerEdits: ...      what every device needs, such as the driver's libraries
//
// A containerEdits map lists environment variables, device nodes, mounts and hooks. The hooks are not run.

#include "sandbox/gpu_access/cdi_files.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <exception>
#include <optional>
#include <utility>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway::sandbox {
namespace {

// A later file takes precedence over an earlier file.
std::vector<fs::path> list_specification_files() {
  const std::string directories = environment_variable("CDI_SPEC_DIRS").value_or("/etc/cdi:/var/run/cdi");
  std::vector<fs::path> files;
  for (const fs::path directory : split(directories, ':')) {
    for (const std::string& name : list_directory_if_exists(directory)) {
      if (name.ends_with(".json") || name.ends_with(".yaml")) files.push_back(directory / name);
    }
  }
  return files;
}

// Throws if the edits are malformed, or need a path that the host lacks, as after an update of the driver.
CdiEdits read_edits(const YAML::Node& node) {
  if (!node) return {};
  const auto existing_path = [](const std::string& path) {
    if (!fs::exists(path)) throw Error(Fault::Host, "the hostPath " + quote(path) + " does not exist");
    return path;
  };

  CdiEdits edits;
  for (const YAML::Node& variable : node["env"]) edits.env.push_back(variable.as<std::string>());
  for (const YAML::Node& device : node["deviceNodes"]) {
    const auto container_path = device["path"].as<std::string>();
    const auto host_path = device["hostPath"].as<std::string>(/*fallback=*/container_path);
    edits.device_nodes[RootPath(container_path)] = existing_path(host_path);
  }
  for (const YAML::Node& mount : node["mounts"]) {
    const RootPath container_path(mount["containerPath"].as<std::string>());
    edits.mounts[container_path] = existing_path(mount["hostPath"].as<std::string>());
  }
  return edits;
}

Warning unusable_warning(const fs::path& file, const std::string& subject, const std::exception& cause) {
  return {.message = subject + " cannot be used, and is ignored: " + cause.what(),
          .place = SourceLocation{.file = file},
          .remedy = "generate the specification again, or remove the file"};
}

bool names_device_of_kind(const GpuSelection& selection, const std::string& kind) {
  return std::ranges::any_of(selection.names,
                             [&](const std::string& name) { return name.starts_with(kind + "="); });
}

// Returns nullopt for a file about other devices, such as network cards. Throws if the file is unusable.
std::optional<CdiSpecification> read_specification(const fs::path& file, const GpuSelection& selection,
                                                   const WarningCallback& warn) {
  const YAML::Node document = YAML::Load(read_file(file));
  CdiSpecification specification{.kind = document["kind"].as<std::string>()};
  if (!specification.is_for_gpus() && !names_device_of_kind(selection, specification.kind))
    return std::nullopt;

  specification.common_edits = read_edits(document["containerEdits"]);
  for (const YAML::Node& device : document["devices"]) {
    const auto name = device["name"].as<std::string>();
    try {
      specification.devices.push_back({.name = name, .edits = read_edits(device["containerEdits"])});
    } catch (const std::exception& exception) {
      warn(unusable_warning(file, "the CDI device " + quote(name), exception));
    }
  }
  return specification;
}

void remove_overridden_devices(CdiSpecification& earlier, const CdiSpecification& later) {
  if (earlier.kind != later.kind) return;
  std::erase_if(earlier.devices, [&](const CdiDevice& device) {
    return std::ranges::count(later.devices, device.name, &CdiDevice::name) > 0;
  });
}

}  // namespace

std::vector<CdiSpecification> load_cdi_specifications(const GpuSelection& selection,
                                                      const WarningCallback& warn) {
  std::vector<CdiSpecification> specifications;
  for (const fs::path& file : list_specification_files()) {
    try {
      std::optional<CdiSpecification> specification = read_specification(file, selection, warn);
      if (!specification) continue;
      for (CdiSpecification& earlier : specifications) remove_overridden_devices(earlier, *specification);
      specifications.push_back(std::move(*specification));
    } catch (const std::exception& exception) {
      warn(unusable_warning(file, "this CDI specification", exception));
    }
  }
  return specifications;
}

}  // namespace slipway::sandbox
