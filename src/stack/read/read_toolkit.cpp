// Reads and validates the table `toolkit` of a stack (the TOML description of an image). The table
// gives the version of CUDA or ROCm, and says whether the compiler comes from the base image, system
// packages, wheels or conda-forge.

#include "stack/read/read_toolkit.hpp"

#include "stack/cuda_packages.hpp"
#include "stack/read/read_needs.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

// The key `cuda` or `rocm` holds the version, and must match the vendor of the stack's GPUs.
// Returns an empty string if the table has neither key.
std::string read_toolkit_version(const TomlValue& table, const gpu::Target& first_gpu) {
  const std::string version_key = gpu::toolkit_name(first_gpu.vendor);
  const std::string other_vendors_key = first_gpu.vendor == gpu::Vendor::Nvidia ? "rocm" : "cuda";
  if (const TomlValue* mismatch = table.find(other_vendors_key)) {
    throw mismatch->key_error("this toolkit cannot compile for " + first_gpu.name())
        .remedy("use the key " + version_key + ", or change the stack's gpus");
  }

  if (const TomlValue* version = table.find(version_key)) return read_version(*version);
  return "";
}

Toolkit::From read_toolkit_origin(const TomlValue& table, const Stack& stack, const std::string& version) {
  if (const TomlValue* from = table.find("from")) {
    const std::string choice = read_choice(*from, {"base", "packages", "wheels", "conda-forge"});
    if (choice == "base") return Toolkit::From::Base;
    if (choice == "packages") return Toolkit::From::Packages;
    if (choice == "conda-forge") return Toolkit::From::CondaForge;
    return Toolkit::From::Wheels;
  }

  if (table.find("packages") != nullptr) return Toolkit::From::Packages;

  // A bootstrapped base, which is a minimal Debian, contains no toolkit.
  const bool is_cuda = stack.gpus.front().vendor == gpu::Vendor::Nvidia;
  if (!is_cuda || stack.base.bootstrap.empty()) return Toolkit::From::Base;
  if (version.empty() || has_nvcc_wheel(version)) return Toolkit::From::Wheels;
  return Toolkit::From::CondaForge;
}

void check_toolkit_has_wheels(const TomlValue& table, gpu::Vendor vendor, const std::string& version) {
  if (vendor == gpu::Vendor::Nvidia && has_nvcc_wheel(version)) return;
  throw table.error("only CUDA 13.0 and later come as wheels with a compiler")
      .remedy(
          R"(write from = "conda-forge" for CUDA 12, use a base that has the toolkit, or name the toolkit's packages)");
}

void check_toolkit_is_on_conda_forge(const TomlValue& table, gpu::Vendor vendor, const std::string& version) {
  if (vendor != gpu::Vendor::Nvidia || !has_nvcc_on_conda_forge(version)) {
    throw table.error("only CUDA 12.0 and later come from conda-forge with a compiler")
        .remedy("use a base that has the toolkit, or name the toolkit's packages and their repository");
  }
  for (const char* key : {"packages", "runtime"}) {
    if (const TomlValue* list = table.find(key)) {
      throw list->key_error("a toolkit from conda-forge takes no list of packages")
          .remedy(
              "list further packages under conda in a component's tools; the libraries that a build links "
              "are shipped");
    }
  }
}

// Reads `packages` or `runtime`. `value` is null if the key is absent.
Strings read_toolkit_packages(const TomlValue* value, Toolkit::From from) {
  if (value == nullptr) return {};
  if (from == Toolkit::From::Wheels) return read_list(*value, read_requirement);

  Strings packages;
  read_system_packages(*value, packages);
  return packages;
}

}  // namespace

Toolkit read_toolkit(const TomlValue& table, const Stack& stack) {
  table.allow({"cuda", "rocm", "from", "packages", "runtime"});
  if (stack.gpus.empty()) {
    throw table.key_error("the stack has a toolkit, but no GPUs")
        .remedy("add gpus = [...] above the toolkit");
  }
  const gpu::Target& first_gpu = stack.gpus.front();

  Toolkit toolkit;
  toolkit.version = read_toolkit_version(table, first_gpu);
  toolkit.from = read_toolkit_origin(table, stack, toolkit.version);
  toolkit.is_version_stated = !toolkit.version.empty();
  if (toolkit.from == Toolkit::From::Wheels) {
    check_toolkit_has_wheels(table, first_gpu.vendor, toolkit.version);
  } else if (toolkit.from == Toolkit::From::CondaForge) {
    check_toolkit_is_on_conda_forge(table, first_gpu.vendor, toolkit.version);
  }

  toolkit.packages = read_toolkit_packages(table.find("packages"), toolkit.from);
  toolkit.runtime = read_toolkit_packages(table.find("runtime"), toolkit.from);

  const bool base_lacks_toolkit = toolkit.from == Toolkit::From::Base && !stack.base.bootstrap.empty();
  const bool needs_packages = toolkit.from == Toolkit::From::Packages || base_lacks_toolkit;
  if (needs_packages && toolkit.packages.empty()) {
    throw table.error("the stack does not say where this toolkit comes from")
        .remedy(R"(name the toolkit's packages, such as packages = ["hipcc"])");
  }
  return toolkit;
}

}  // namespace slipway::stack
