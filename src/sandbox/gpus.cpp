#include "sandbox/gpus.hpp"

#include <yaml-cpp/yaml.h>

#include <set>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway::sandbox {
namespace {

struct Choice {
  size_t count = SIZE_MAX;
  std::vector<std::string> names;  // if not empty, these alone

  bool takes(size_t number, const std::string& name) const {
    return names.empty() ? number < count : std::ranges::find(names, name) != names.end();
  }
};

Choice parse_choice(const std::string& text) {
  const std::string plain = replace_all(text, "\"", "");
  std::string_view list = plain;
  if (lower(plain) == "all") return {};
  if (const auto count = parse_number<size_t>(plain); count > 0) return {*count};
  if ((consume_prefix(list, "device=") || plain.find('/') != std::string::npos) && !list.empty())
    return {.names = split(list, ',')};
  throw Error(Fault::Input, "--gpus " + quote(text) + " is malformed")
      .remedy("write all, a count, or device=0,1");
}

// Under its own name and each that links to it, such as its SONAME. No ld.so.cache needs to know of it then.
void add_library(GpuAccess& access, const fs::path& library) {
  std::error_code ignored;
  for (const std::string& name : names_in(library.parent_path())) {
    if (name.starts_with(cut(library.filename().string(), '.').before + ".so") &&
        fs::equivalent(library.parent_path() / name, library, ignored))
      access.files[RootPath(GpuAccess::kLibraries) / name] = library;
  }
}

void apply_edits(GpuAccess& access, const YAML::Node& edits) {
  if (!edits) return;
  for (const YAML::Node& variable : edits["env"]) access.env.push_back(variable.as<std::string>());
  for (const YAML::Node& device : edits["deviceNodes"]) {
    const auto path = device["path"].as<std::string>();
    access.files[RootPath(path)] = device["hostPath"].as<std::string>(path);
  }
  for (const YAML::Node& mount : edits["mounts"]) {
    const fs::path source = mount["hostPath"].as<std::string>();
    if (!fs::exists(source))
      throw Error(Fault::Host, "it names " + quote(source.string()) + ", which does not exist");
    access.files[RootPath(mount["containerPath"].as<std::string>())] = source;
    if (source.filename().string().find(".so") != std::string::npos) add_library(access, source);
  }
}

// Returns the devices that it took.
size_t apply_specification(GpuAccess& access, const YAML::Node& specification, const Choice& choice) {
  const auto kind = specification["kind"].as<std::string>("");
  size_t number = 0;
  size_t taken = 0;
  for (const YAML::Node& device : specification["devices"]) {
    const auto name = device["name"].as<std::string>();
    const bool is_named = !choice.names.empty() && choice.takes(0, kind + "=" + name);
    // A GPU is listed again by its UUID, and in "all".
    const bool counts = choice.count == SIZE_MAX || parse_number<unsigned>(name);
    if (!is_named && !(kind.ends_with("/gpu") && counts && choice.takes(number++, name))) continue;
    apply_edits(access, device["containerEdits"]);
    ++taken;
  }
  if (taken > 0) apply_edits(access, specification["containerEdits"]);
  return taken;
}

size_t find_by_cdi(GpuAccess& access, const Choice& choice) {
  // For one kind of device, a later directory wins.
  std::map<std::string, std::pair<fs::path, YAML::Node>> kinds;
  fs::path file;
  size_t taken = 0;
  try {
    for (const std::string& directory :
         split(environment_variable("CDI_SPEC_DIRS").value_or("/etc/cdi:/var/run/cdi"), ':')) {
      for (const std::string& name : names_in(directory)) {
        if (!name.ends_with(".json") && !name.ends_with(".yaml")) continue;
        const YAML::Node specification = YAML::Load(read_file(file = fs::path(directory) / name));
        const auto kind = specification["kind"].as<std::string>();
        kinds.erase(kind);
        kinds.emplace(kind, std::pair(file, specification));
      }
    }
    for (const auto& kind : kinds) {
      file = kind.second.first;
      taken += apply_specification(access, kind.second.second, choice);
    }
  } catch (const std::exception& exception) {
    throw Error(Fault::Host, std::string("this CDI specification cannot be used: ") + exception.what())
        .at({.file = file})
        .remedy("have it generated again, or set CDI_SPEC_DIRS to an empty directory to do without");
  }
  return taken;
}

// The files of `directory` that are `prefix` and a number, in the order of the numbers.
std::map<unsigned, fs::path> numbered_devices(const fs::path& directory, std::string_view prefix) {
  std::map<unsigned, fs::path> devices;
  for (const std::string& name : names_in(directory)) {
    std::string_view rest = name;
    if (consume_prefix(rest, prefix) && parse_number<unsigned>(rest))
      devices[*parse_number<unsigned>(rest)] = directory / name;
  }
  return devices;
}

size_t add_devices(GpuAccess& access, const std::map<unsigned, fs::path>& devices, const Choice& choice,
                   const std::vector<fs::path>& shared) {
  size_t number = 0;
  size_t taken = 0;
  for (const auto& device : devices) {
    if (choice.takes(number, std::to_string(number))) {
      access.files[RootPath(device.second.string())] = device.second;
      ++taken;
    }
    ++number;
  }
  for (const fs::path& path : shared) {
    if (taken > 0 && fs::exists(path)) access.files[RootPath(path.string())] = path;
  }
  return taken;
}

// All of a driver's libraries end in its version, as libcuda does.
void add_nvidia_driver(GpuAccess& access) {
  std::vector<std::string> directories = split(environment_variable("LD_LIBRARY_PATH").value_or(""), ':');
  std::vector<std::string> cached;
  for (const std::string& line :
       split(find_program("ldconfig") ? run_command({{"ldconfig", "-p"}}).output : "", '\n')) {
    if (line.ends_with("/libcuda.so.1") && line.find("64") < line.find("=>"))
      cached.push_back(fs::path(line.substr(line.find("=> ") + 3)).parent_path());
  }
  directories.insert(directories.end(), cached.begin(), cached.end());
  for (const fs::path directory : directories) {
    if (!is_file(directory / "libcuda.so.1") || directory.filename() == "stubs") continue;
    const fs::path cuda = fs::canonical(directory / "libcuda.so.1");
    const std::string ending = cuda.filename().string().substr(std::string_view("libcuda").size());
    for (const std::string& name : names_in(cuda.parent_path())) {
      const bool is_for_computing = name.starts_with("libcuda") || name.starts_with("libnv");
      if ((is_for_computing && name.ends_with(ending)) || name.starts_with("libnvidia-nvvm"))
        add_library(access, cuda.parent_path() / name);
    }
    access.files[RootPath(GpuAccess::kLibraries) / "libcuda.so.1"] = cuda;
    if (const auto tool = find_program("nvidia-smi"))
      access.files[RootPath("/usr/bin/nvidia-smi")] = fs::canonical(*tool);
    return;
  }
  throw Error(Fault::Host, "this host has an NVIDIA GPU, but its driver's libcuda.so.1 is not found")
      .remedy("add the driver's directory to LD_LIBRARY_PATH");
}

Error too_few(const std::string& wanted, size_t found) {
  return Error(Fault::Host, std::string(found == 0 ? "there is no GPU" : "there are too few GPUs") +
                                " for --gpus " + quote(wanted))
      .remedy("run it on a node with GPUs, whose driver is loaded; on Slurm, with srun --gpus");
}

}  // namespace

GpuAccess find_gpus(const std::string& wanted) {
  Choice choice = parse_choice(wanted);
  GpuAccess access;
  // A scheduler says with these which GPUs are the job's. A count is taken from those.
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"}) {
    std::vector<std::string> visible =
        split(choice.names.empty() ? environment_variable(name).value_or("") : "", ',');
    if (visible.empty()) continue;
    if (choice.count != SIZE_MAX && choice.count > visible.size()) throw too_few(wanted, visible.size());
    visible.resize(std::min(visible.size(), choice.count));
    access.env.push_back(std::string(name) + "=" + join(visible, ","));
  }
  if (!access.env.empty()) choice = {};
  size_t taken = find_by_cdi(access, choice);
  if (taken == 0) {
    taken = add_devices(access, numbered_devices("/dev", "nvidia"), choice,
                        {"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools", "/dev/nvidia-caps"});
    if (taken > 0) add_nvidia_driver(access);
    // ROCm's libraries are all the image's own.
    if (fs::exists("/dev/kfd"))
      taken += add_devices(access, numbered_devices("/dev/dri", "renderD"), choice, {"/dev/kfd"});
  }
  if (taken == 0 || taken < choice.names.size() || (choice.count != SIZE_MAX && taken < choice.count))
    throw too_few(wanted, taken);
  return access;
}

}  // namespace slipway::sandbox
