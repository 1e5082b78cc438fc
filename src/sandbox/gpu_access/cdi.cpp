// Reads the host's Container Device Interface (CDI) specifications, and collects the device nodes, mounts and
// environment variables that a container needs for the selected GPUs.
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

#include "sandbox/gpu_access/cdi.hpp"

#include <yaml-cpp/yaml.h>

#include <exception>
#include <map>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "sandbox/gpu_access/driver_libraries.hpp"

namespace slipway::sandbox {
namespace {

struct CdiSpecification {
  fs::path file;
  YAML::Node document;
};

using SpecificationsByKind = std::map<std::string, CdiSpecification>;

Error unusable_specification(const fs::path& file, const std::exception& cause) {
  return Error(Fault::Host, std::string("this CDI specification cannot be used: ") + cause.what())
      .at({.file = file})
      .remedy("generate the specification again, or set CDI_SPEC_DIRS to an empty directory to ignore CDI");
}

// If several files describe the same kind of device, the last file wins.
SpecificationsByKind load_specifications() {
  const std::string directories = environment_variable("CDI_SPEC_DIRS").value_or("/etc/cdi:/var/run/cdi");
  SpecificationsByKind specifications;
  for (const fs::path directory : split(directories, ':')) {
    for (const std::string& name : list_directory_if_exists(directory)) {
      if (!name.ends_with(".json") && !name.ends_with(".yaml")) continue;

      const fs::path file = directory / name;
      try {
        const YAML::Node document = YAML::Load(read_file(file));
        const auto kind = document["kind"].as<std::string>();
        // Assigning to a YAML::Node would modify the old document, so the entry is replaced instead.
        specifications.erase(kind);
        specifications.emplace(kind, CdiSpecification{.file = file, .document = document});
      } catch (const std::exception& exception) {
        throw unusable_specification(file, exception);
      }
    }
  }
  return specifications;
}

void apply_container_edits(GpuAccess& access, const YAML::Node& edits) {
  if (!edits) return;

  for (const YAML::Node& variable : edits["env"]) access.env.push_back(variable.as<std::string>());

  for (const YAML::Node& device : edits["deviceNodes"]) {
    const auto container_path = device["path"].as<std::string>();
    const auto host_path = device["hostPath"].as<std::string>(/*fallback=*/container_path);
    access.files[RootPath(container_path)] = host_path;
  }

  for (const YAML::Node& mount : edits["mounts"]) {
    const fs::path host_path = mount["hostPath"].as<std::string>();
    if (!fs::exists(host_path)) {
      throw Error(Fault::Host, "the hostPath " + quote(host_path.string()) + " does not exist");
    }
    access.files[RootPath(mount["containerPath"].as<std::string>())] = host_path;

    const bool is_shared_library = host_path.filename().string().find(".so") != std::string::npos;
    if (is_shared_library) add_driver_library(access, host_path);
  }
}

// Returns the number of devices that were selected.
size_t apply_specification(GpuAccess& access, const std::string& kind, const YAML::Node& document,
                           const GpuSelection& selection) {
  size_t gpu_index = 0;
  size_t selected_count = 0;
  for (const YAML::Node& device : document["devices"]) {
    const auto name = device["name"].as<std::string>();

    // A qualified name can select a device of any kind.
    bool is_selected = selection.has_name(kind + "=" + name);
    // A GPU is listed under its index, under its UUID, and as part of "all". A count considers only indexes.
    const bool is_alias = selection.count && !parse_number<unsigned>(name);
    if (!is_selected && kind.ends_with("/gpu") && !is_alias) {
      is_selected = selection.includes(gpu_index, name);
      ++gpu_index;
    }
    if (!is_selected) continue;

    apply_container_edits(access, device["containerEdits"]);
    ++selected_count;
  }

  if (selected_count > 0) apply_container_edits(access, document["containerEdits"]);
  return selected_count;
}

}  // namespace

size_t add_cdi_gpus(GpuAccess& access, const GpuSelection& selection) {
  size_t gpu_count = 0;
  for (const auto& [kind, specification] : load_specifications()) {
    try {
      gpu_count += apply_specification(access, kind, specification.document, selection);
    } catch (const std::exception& exception) {
      throw unusable_specification(specification.file, exception);
    }
  }
  return gpu_count;
}

}  // namespace slipway::sandbox
