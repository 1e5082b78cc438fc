// Scans /dev for the device nodes of NVIDIA and AMD GPUs, and lists the selected nodes for mounting
// into a container.

#include "sandbox/gpu_access/host_devices.hpp"

#include <map>

#include "base/files.hpp"
#include "base/text.hpp"
#include "sandbox/gpu_access/driver_libraries.hpp"

namespace slipway::sandbox {
namespace {

// Where a vendor's kernel driver puts its device nodes.
struct DeviceLayout {
  // Each GPU has a node in `directory`, whose name is `name_prefix` followed by a number.
  fs::path directory;
  std::string name_prefix;
  // The nodes that a program needs in order to use any of the GPUs.
  std::vector<fs::path> control_nodes;
};

std::map<unsigned, fs::path> gpu_nodes_by_number(const DeviceLayout& layout) {
  std::map<unsigned, fs::path> nodes;
  for (const std::string& name : list_directory_if_exists(layout.directory)) {
    std::string_view digits = name;
    if (!consume_prefix(digits, layout.name_prefix)) continue;
    if (const std::optional<unsigned> number = parse_number<unsigned>(digits)) {
      nodes[*number] = layout.directory / name;
    }
  }
  return nodes;
}

// Returns the number of GPUs that were selected.
size_t add_device_nodes(GpuAccess& access, const DeviceLayout& layout, const GpuSelection& selection) {
  // A GPU's index is its position among the nodes. The nodes' own numbers need not start at 0.
  size_t index = 0;
  size_t selected_count = 0;
  for (const auto& [number, node] : gpu_nodes_by_number(layout)) {
    if (selection.includes(index, std::to_string(index))) {
      access.files[RootPath(node.string())] = node;
      ++selected_count;
    }
    ++index;
  }
  if (selected_count == 0) return 0;

  for (const fs::path& node : layout.control_nodes) {
    if (fs::exists(node)) access.files[RootPath(node.string())] = node;
  }
  return selected_count;
}

size_t add_nvidia_gpus(GpuAccess& access, const GpuSelection& selection) {
  const DeviceLayout layout{
      .directory = "/dev",
      .name_prefix = "nvidia",
      .control_nodes = {"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools", "/dev/nvidia-caps"}};
  const size_t gpu_count = add_device_nodes(access, layout, selection);
  if (gpu_count > 0) add_nvidia_driver(access);
  return gpu_count;
}

// ROCm needs no library from the host, because the image contains all of ROCm's libraries.
size_t add_amd_gpus(GpuAccess& access, const GpuSelection& selection) {
  // Other vendors' GPUs have render nodes too. Only AMD's compute driver creates /dev/kfd.
  if (!fs::exists("/dev/kfd")) return 0;
  const DeviceLayout layout{.directory = "/dev/dri", .name_prefix = "renderD", .control_nodes = {"/dev/kfd"}};
  return add_device_nodes(access, layout, selection);
}

}  // namespace

size_t add_host_gpus(GpuAccess& access, const GpuSelection& selection) {
  const size_t nvidia_count = add_nvidia_gpus(access, selection);
  const size_t amd_count = add_amd_gpus(access, selection);
  return nvidia_count + amd_count;
}

}  // namespace slipway::sandbox
