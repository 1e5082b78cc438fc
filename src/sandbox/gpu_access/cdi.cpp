// Selects devices from the host's Container Device Interface (CDI) specifications, and collects the device
// nodes, mounts and environment variables that a container needs for those devices.
//
// A specification may list one GPU several times: under its index, under its UUID, and as part of a device
// that is named "all".

#include "sandbox/gpu_access/cdi.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "sandbox/gpu_access/driver_libraries.hpp"

namespace slipway::sandbox {
namespace {

constexpr const char* kAllDevices = "all";

struct DeviceInFile {
  const CdiSpecification* specification;
  const CdiDevice* device;
};
using DeviceList = std::vector<DeviceInFile>;

// Whether `device` is another name for a device of the list.
bool is_alias_in(const DeviceList& devices, const CdiDevice& device) {
  const auto& nodes = device.edits.device_nodes;
  const auto has_same_nodes = [&](const DeviceInFile& listed) {
    return listed.device->edits.device_nodes == nodes;
  };
  return !nodes.empty() && std::ranges::any_of(devices, has_same_nodes);
}

// If no device has the name "all", that name selects every device of the file.
std::vector<const CdiDevice*> devices_named(const CdiSpecification& specification, const std::string& name) {
  std::vector<const CdiDevice*> all_devices;
  for (const CdiDevice& device : specification.devices) {
    if (device.name == name) return {&device};
    all_devices.push_back(&device);
  }
  if (name == kAllDevices) return all_devices;
  return {};
}

// `name` may be qualified with a kind, as in "nvidia.com/gpu=0". Any other name is the name of a GPU.
DeviceList find_devices(const std::vector<CdiSpecification>& specifications, const std::string& name) {
  const auto [kind, unqualified_name] = cut(name, '=');
  DeviceList devices;
  for (const CdiSpecification& specification : specifications) {
    const bool has_right_kind = unqualified_name ? specification.kind == kind : specification.is_for_gpus();
    if (!has_right_kind) continue;
    for (const CdiDevice* device : devices_named(specification, unqualified_name.value_or(name))) {
      devices.push_back({.specification = &specification, .device = device});
    }
  }
  return devices;
}

// Returns up to `count` GPUs, in the order of their indexes.
DeviceList first_gpus(const std::vector<CdiSpecification>& specifications, size_t count) {
  static constexpr unsigned kNoIndex = std::numeric_limits<unsigned>::max();
  const auto index_of = [](const DeviceInFile& gpu) {
    return parse_number<unsigned>(gpu.device->name).value_or(kNoIndex);
  };

  DeviceList candidates;
  for (const CdiSpecification& specification : specifications) {
    for (const CdiDevice& device : specification.devices) {
      if (device.name != kAllDevices)
        candidates.push_back({.specification = &specification, .device = &device});
    }
  }
  std::ranges::stable_sort(candidates, {}, index_of);

  // Where a kind has indexes, its other names are UUIDs of the same GPUs, or parts of those GPUs.
  std::set<std::string> kinds_with_indexes;
  DeviceList gpus;
  for (const DeviceInFile& candidate : candidates) {
    const std::string& kind = candidate.specification->kind;
    const bool has_index = index_of(candidate) != kNoIndex;
    if (has_index) kinds_with_indexes.insert(kind);
    if (!has_index && kinds_with_indexes.contains(kind)) continue;
    if (gpus.size() < count && !is_alias_in(gpus, *candidate.device)) gpus.push_back(candidate);
  }
  return gpus;
}

void apply_edits(GpuAccess& access, const CdiEdits& edits) {
  for (const std::string& variable : edits.env) {
    const auto [name, value] = cut(variable, '=');
    if (value) set_variable(access.env, name, *value);
  }
  for (const auto& [container_path, host_path] : edits.device_nodes) access.files[container_path] = host_path;
  for (const auto& [container_path, host_path] : edits.mounts) {
    access.files[container_path] = host_path;
    const bool is_shared_library = host_path.filename().string().find(".so") != std::string::npos;
    if (is_shared_library) add_driver_library(access, host_path);
  }
}

// As CDI prescribes, a file's common edits are applied once, before the edits of its devices.
void apply_devices(GpuAccess& access, const DeviceList& devices) {
  std::set<const CdiSpecification*> applied_specifications;
  for (const auto& [specification, device] : devices) {
    const bool is_first_device = applied_specifications.insert(specification).second;
    if (is_first_device) apply_edits(access, specification->common_edits);
    apply_edits(access, device->edits);
  }
}

}  // namespace

size_t add_cdi_gpus(GpuAccess& access, const GpuSelection& selection,
                    const std::vector<CdiSpecification>& specifications) {
  if (selection.count) {
    const DeviceList gpus = first_gpus(specifications, *selection.count);
    apply_devices(access, gpus);
    return gpus.size();
  }

  std::vector<std::string> names = selection.names;
  if (names.empty()) names = {kAllDevices};

  DeviceList devices;
  size_t found_count = 0;
  for (const std::string& name : names) {
    const DeviceList named_devices = find_devices(specifications, name);
    if (!named_devices.empty()) ++found_count;
    devices.insert(devices.end(), named_devices.begin(), named_devices.end());
  }
  apply_devices(access, devices);
  return found_count;
}

}  // namespace slipway::sandbox
