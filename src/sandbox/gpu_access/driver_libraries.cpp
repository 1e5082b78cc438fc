// Locates the libraries of the host's GPU driver, such as libcuda, and lists them for mounting
// into a container.

#include "sandbox/gpu_access/driver_libraries.hpp"

#include <optional>
#include <system_error>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace slipway::sandbox {
namespace {

constexpr const char* kLibcuda = "libcuda.so.1";

// Returns the directories in which the host's ld.so.cache has a 64-bit libcuda.
std::vector<std::string> libcuda_directories_in_loader_cache() {
  if (!find_program("ldconfig")) return {};

  // A line looks like "libcuda.so.1 (libc6,x86-64) => /usr/lib64/libcuda.so.1".
  constexpr std::string_view kArrow = "=> ";
  std::vector<std::string> directories;
  for (const std::string& line : split(run_command({.args = {"ldconfig", "-p"}}).output, '\n')) {
    const size_t arrow = line.find(kArrow);
    const bool is_64_bit = line.find("64") < arrow;
    if (!line.ends_with(std::string("/") + kLibcuda) || !is_64_bit) continue;
    directories.push_back(fs::path(line.substr(arrow + kArrow.size())).parent_path());
  }
  return directories;
}

// Searches as the dynamic loader would, and returns the real file, such as libcuda.so.550.54.15.
std::optional<fs::path> find_libcuda() {
  std::vector<std::string> directories = split(environment_variable("LD_LIBRARY_PATH").value_or(""), ':');
  for (const std::string& directory : libcuda_directories_in_loader_cache()) directories.push_back(directory);

  for (const fs::path directory : directories) {
    // The CUDA toolkit's "stubs" directory holds a libcuda that is good only for linking.
    if (is_file(directory / kLibcuda) && directory.filename() != "stubs") {
      return fs::canonical(directory / kLibcuda);
    }
  }
  return std::nullopt;
}

// `version_suffix` is such as ".so.550.54.15". The driver's libraries all end in the driver's version, but
// libnvidia-nvvm is accepted with any version.
bool is_nvidia_compute_library(const std::string& name, const std::string& version_suffix) {
  if (name.starts_with("libnvidia-nvvm")) return true;
  return (name.starts_with("libcuda") || name.starts_with("libnv")) && name.ends_with(version_suffix);
}

}  // namespace

void add_driver_library(GpuAccess& access, const fs::path& library) {
  const fs::path directory = library.parent_path();
  const std::string unversioned_name = cut(library.filename().string(), '.').before + ".so";
  for (const std::string& name : list_directory_if_exists(directory)) {
    std::error_code ignored;
    if (name.starts_with(unversioned_name) && fs::equivalent(directory / name, library, ignored)) {
      access.files[RootPath(GpuAccess::kLibraries) / name] = library;
    }
  }
}

void add_nvidia_driver(GpuAccess& access) {
  const std::optional<fs::path> libcuda = find_libcuda();
  if (!libcuda) {
    throw Error(Fault::Host, "this host has an NVIDIA GPU, but its driver's libcuda.so.1 is not found")
        .remedy("add the driver's directory to LD_LIBRARY_PATH");
  }

  const fs::path directory = libcuda->parent_path();
  const std::string version_suffix = libcuda->filename().string().substr(std::string_view("libcuda").size());
  for (const std::string& name : list_directory_if_exists(directory)) {
    if (is_nvidia_compute_library(name, version_suffix)) add_driver_library(access, directory / name);
  }
  // The libcuda.so.1 symlink may be in another directory than the real file.
  access.files[RootPath(GpuAccess::kLibraries) / kLibcuda] = *libcuda;

  if (const std::optional<fs::path> nvidia_smi = find_program("nvidia-smi")) {
    access.files[RootPath("/usr/bin/nvidia-smi")] = fs::canonical(*nvidia_smi);
  }
}

}  // namespace slipway::sandbox
