// Finds the device nodes of NVIDIA and AMD GPUs, and lists the selected nodes for mounting into a container.

#include "sandbox/gpu_access/host_devices.hpp"

#include <fstream>
#include <map>

#include "base/files.hpp"
#include "base/text.hpp"
#include "sandbox/gpu_access/driver_libraries.hpp"

namespace slipway::sandbox {
namespace {

// The entries of `directory` whose names are `prefix` and a number, in the order of the numbers.
std::vector<fs::path> numbered_entries(const fs::path& directory, std::string_view prefix) {
  std::map<unsigned, fs::path> entries_by_number;
  for (const std::string& name : list_directory_if_exists(directory)) {
    std::string_view digits = name;
    if (!consume_prefix(digits, prefix)) continue;
    if (const std::optional<unsigned> number = parse_number<unsigned>(digits)) {
      entries_by_number[*number] = directory / name;
    }
  }

  std::vector<fs::path> entries;
  for (const auto& [number, entry] : entries_by_number) entries.push_back(entry);
  return entries;
}

// `gpu_nodes` has a node for each GPU, and a GPU's index is its position in that list. A program needs the
// `control_nodes` in order to use any of the GPUs. Returns the number of GPUs that were selected.
size_t add_device_nodes(GpuAccess& access, const GpuSelection& selection,
                        const std::vector<fs::path>& gpu_nodes, const std::vector<fs::path>& control_nodes) {
  size_t selected_count = 0;
  for (size_t index = 0; index < gpu_nodes.size(); ++index) {
    if (!selection.includes(index, std::to_string(index))) continue;
    access.files[RootPath(gpu_nodes[index].string())] = gpu_nodes[index];
    ++selected_count;
  }
  if (selected_count == 0) return 0;

  for (const fs::path& node : control_nodes) {
    if (fs::exists(node)) access.files[RootPath(node.string())] = node;
  }
  return selected_count;
}

size_t add_nvidia_gpus(GpuAccess& access, const GpuSelection& selection) {
  const std::vector<fs::path> control_nodes{"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools",
                                            "/dev/nvidia-caps"};
  const size_t gpu_count =
      add_device_nodes(access, selection, numbered_entries("/dev", "nvidia"), control_nodes);
  if (gpu_count > 0) add_nvidia_driver(access);
  return gpu_count;
}

// ROCm needs no library from the host, because the image contains all of ROCm's libraries.
size_t add_amd_gpus(GpuAccess& access, const GpuSelection& selection) {
  if (!fs::exists("/dev/kfd")) return 0;
  return add_device_nodes(access, selection, amd_render_nodes("/"), {"/dev/kfd"});
}

// The file has lines such as "drm_render_minor 128". The result is empty if the file cannot be read, which
// is how the kernel hides a GPU that this process's cgroup may not use.
std::map<std::string, uint64_t> read_topology_properties(const fs::path& topology_node) {
  std::map<std::string, uint64_t> properties;
  std::ifstream file(topology_node / "properties");
  std::string name;
  uint64_t value = 0;
  while (file >> name >> value) properties[name] = value;
  return properties;
}

}  // namespace

// The render nodes themselves cannot be counted. Other vendors' GPUs have such nodes too, and an MI300 has
// eight, one for each partition that it could be divided into. The topology of AMD's compute driver lists
// only the CPUs, and the GPUs or partitions that are in use.
std::vector<fs::path> amd_render_nodes(const fs::path& root) {
  std::vector<fs::path> render_nodes;
  for (const fs::path& topology_node : numbered_entries(root / "sys/class/kfd/kfd/topology/nodes", "")) {
    // A CPU has the number 0, which no render node has.
    const uint64_t number = read_topology_properties(topology_node)["drm_render_minor"];
    const fs::path render_node = root / "dev/dri" / ("renderD" + std::to_string(number));
    if (fs::exists(render_node)) render_nodes.push_back(render_node);
  }
  return render_nodes;
}

size_t add_host_gpus(GpuAccess& access, const GpuSelection& selection) {
  const size_t nvidia_count = add_nvidia_gpus(access, selection);
  const size_t amd_count = add_amd_gpus(access, selection);
  return nvidia_count + amd_count;
}

}  // namespace slipway::sandbox
