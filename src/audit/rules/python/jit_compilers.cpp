// The audit rule MissingCompiler: reports a Python package that compiles code at run time, in an image that
// lacks the tools for that. check_jit_compilers() is declared in audit/rules/python/checks.hpp.
//
// Triton, AITER and FlashInfer call a compiler when a kernel is first used. In an image without that
// compiler, these packages can be imported, but fail later on the GPU machine.

#include <fmt/core.h>

#include <vector>

#include "audit/rules/python/checks.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// Searches the image's PATH, and then `extra_directories`. `program` may also be an absolute path.
bool has_program(const Inventory& inventory, const std::string& program,
                 const std::vector<std::string>& extra_directories = {}) {
  std::vector<std::string> directories = inventory.split_variable("PATH");
  directories.insert(directories.end(), extra_directories.begin(), extra_directories.end());
  for (const std::string& directory : directories) {
    if (inventory.find(RootPath(directory).resolve(program))) return true;
  }
  return false;
}

bool has_c_compiler(const Inventory& inventory) {
  std::vector<std::string> compilers = inventory.split_variable("CC");
  compilers.insert(compilers.end(), {"cc", "gcc", "clang"});
  for (const std::string& compiler : compilers) {
    if (has_program(inventory, compiler)) return true;
  }
  return false;
}

// Looks anywhere for a file such as python3.12/Python.h that matches the Python version in the
// site-packages path `site`.
bool has_python_headers(const Inventory& inventory, const RootPath& site) {
  const std::string directory_prefix = "python" + python_version_of_site(site);
  bool has_headers = false;
  image::walk(inventory.root, [&](const RootPath& path, const image::Node& /*node*/) {
    if (path.str().ends_with("/Python.h") && path.parent().name().starts_with(directory_prefix)) {
      has_headers = true;
    }
  });
  return has_headers;
}

// The result is phrased for the finding's message.
std::vector<std::string> find_missing_tools(const Inventory& inventory, const Package& package) {
  const std::string& name = package.name;
  const RootPath site = package.metadata_path.parent();
  const bool is_triton = name == "triton" || name == "triton-rocm" || name.starts_with("pytorch-triton");

  std::vector<std::string> missing;
  if (is_triton) {
    // Triton compiles its kernels itself, but builds a small Python extension in C to launch them.
    if (!has_c_compiler(inventory)) missing.emplace_back("a C compiler (cc or gcc)");
    if (!has_python_headers(inventory, site)) missing.emplace_back("Python's headers (Python.h)");
  } else if (name == "aiter" || name == "amd-aiter") {
    if (!has_program(inventory, "hipcc", {"/opt/rocm/bin"})) missing.emplace_back("hipcc");
  } else if (name == "flashinfer-python") {
    // nvcc may come from the CUDA toolkit, or from NVIDIA's wheels.
    const std::vector<std::string> cuda_directories{"/usr/local/cuda/bin", site.str() + "/nvidia/cu13/bin"};
    if (!has_program(inventory, "nvcc", cuda_directories)) missing.emplace_back("nvcc");
  }
  return missing;
}

}  // namespace

void check_jit_compilers(AuditContext& context, const Package& package) {
  // An environment in a directory of the host uses the host's compilers.
  if (!context.inventory.is_system()) return;
  const std::vector<std::string> missing = find_missing_tools(context.inventory, package);
  if (missing.empty()) return;

  Finding finding{
      .rule = "MissingCompiler",
      .severity = Severity::Warning,
      .message = fmt::format("{} compiles at run time, and needs {}", package.name, join(missing, " and ")),
      .remedy = "keep these tools in the image; for Triton on Debian, install gcc, libc6-dev and python3-dev",
      .path = package.metadata_path.str(),
  };
  context.add_package_finding(package.name, std::move(finding));
}

}  // namespace slipway::audit
