// Reads and validates the table `toolkit` of a stack (the TOML description of an image). The table
// gives the version of CUDA or ROCm, and says whether the compiler comes from the base image, system
// packages or wheels.

#include "stack/read/read_toolkit.hpp"

#include "base/version.hpp"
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

Toolkit::From read_toolkit_origin(const TomlValue& table, const Stack& stack) {
  if (const TomlValue* from = table.find("from")) {
    const std::string choice = read_choice(*from, {"base", "packages", "wheels"});
    if (choice == "base") return Toolkit::From::Base;
    if (choice == "packages") return Toolkit::From::Packages;
    return Toolkit::From::Wheels;
  }

  if (table.find("packages") != nullptr) return Toolkit::From::Packages;

  // A bootstrapped base, which is a minimal Debian, contains no toolkit, but NVIDIA publishes its
  // compiler as wheels.
  const bool is_cuda = stack.gpus.front().vendor == gpu::Vendor::Nvidia;
  if (is_cuda && !stack.base.bootstrap.empty()) return Toolkit::From::Wheels;
  return Toolkit::From::Base;
}

void check_toolkit_has_wheels(const TomlValue& table, gpu::Vendor vendor, const std::string& version) {
  const Version first_cuda_with_compiler_wheels{13};
  if (vendor == gpu::Vendor::Nvidia && parse_version(version) >= first_cuda_with_compiler_wheels) return;
  throw table.error("only CUDA 13.0 and later come as wheels with a compiler")
      .remedy("use a base that has the toolkit, or name the toolkit's packages and their repository");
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
  toolkit.from = read_toolkit_origin(table, stack);
  if (toolkit.from == Toolkit::From::Wheels) {
    check_toolkit_has_wheels(table, first_gpu.vendor, toolkit.version);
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
