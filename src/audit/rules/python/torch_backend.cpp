// The audit rule WrongTorch: reports an installed torch that is not built for the vendor of a requested GPU.
// check_torch_backend() is declared in audit/rules/python/checks.hpp.
//
// torch is built for CUDA, for ROCm or for the CPU only, and all three builds have the package name "torch".
// So an installer can easily pick the wrong build, for example from a second index.

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "audit/rules/python/checks.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

enum class TorchBackend { Cuda, Rocm, Cpu, Unknown };

// The evidence is torch/version.py, the libraries in torch/lib, and the local version, as in 2.5.0+cu124.
TorchBackend detect_torch_backend(const Inventory& inventory, const Package& torch) {
  const RootPath directory = torch.metadata_path.parent() / "torch";
  const std::string version_py(inventory.text_of(directory / "version.py"));
  const std::string local_version = cut(torch.version, '+').after.value_or("");
  const auto has_library = [&](const char* name) {
    return inventory.find(directory / "lib" / name) != nullptr;
  };

  const bool is_rocm = !toolkit_of_torch(inventory, torch, gpu::Vendor::Amd).empty() ||
                       has_library("libtorch_hip.so") || local_version.find("rocm") != std::string::npos;
  if (is_rocm) return TorchBackend::Rocm;

  const bool is_cuda = !toolkit_of_torch(inventory, torch, gpu::Vendor::Nvidia).empty() ||
                       has_library("libtorch_cuda.so") || local_version.starts_with("cu");
  if (is_cuda) return TorchBackend::Cuda;

  // GPU builds have libtorch_cpu.so too, so this test must come after the other two.
  const bool has_unset_cuda_version = version_py.find("cuda") != std::string::npos;
  const bool is_cpu = has_unset_cuda_version || local_version == "cpu" || has_library("libtorch_cpu.so");
  if (is_cpu) return TorchBackend::Cpu;

  const bool requires_nvidia_wheels = std::ranges::any_of(
      torch.requirements, [](const std::string& requirement) { return requirement.starts_with("nvidia-"); });
  if (requires_nvidia_wheels) return TorchBackend::Cuda;
  return TorchBackend::Unknown;
}

bool backend_supports(TorchBackend backend, gpu::Vendor vendor) {
  if (vendor == gpu::Vendor::Nvidia) return backend == TorchBackend::Cuda;
  return backend == TorchBackend::Rocm;
}

const char* describe_backend(TorchBackend backend) {
  switch (backend) {
    case TorchBackend::Cuda: return "is built for CUDA";
    case TorchBackend::Rocm: return "is built for ROCm";
    case TorchBackend::Cpu: return "is built for the CPU alone";
    default: return "shows no sign of a GPU back end";
  }
}

// AMD's wheels of torch keep their kernels in a separate package for each GPU, which is easily left out.
void check_rocm_kernels(AuditContext& context, const Package& torch) {
  const bool has_code =
      std::ranges::any_of(context.report.units, [](const CodeUnit& unit) { return unit.package == "torch"; });
  if (has_code || context.report.gpus.empty()) return;
  Finding finding{
      .rule = "NoGpuCode",
      .severity = Severity::Error,
      .message = fmt::format("torch {} is built for ROCm, but has no kernels", torch.version),
      .remedy =
          "install the package with torch's kernels for your GPU, or build torch with PYTORCH_ROCM_ARCH set",
      .path = torch.metadata_path.str(),
  };
  context.add_package_finding(torch.name, std::move(finding));
}

}  // namespace

// version.py has lines such as `cuda = '12.4'` and `hip = None`.
Version toolkit_of_torch(const Inventory& inventory, const Package& torch, gpu::Vendor vendor) {
  static const RE2 hip_version(R"((?m)^hip\b[^=\n]*= *['"]([\d.]*))");
  static const RE2 cuda_version(R"((?m)^cuda\b[^=\n]*= *['"]([\d.]*))");
  const std::string version_py(inventory.text_of(torch.metadata_path.parent() / "torch/version.py"));
  std::string version;
  RE2::PartialMatch(version_py, vendor == gpu::Vendor::Amd ? hip_version : cuda_version, &version);

  // The local version tells too, as in 2.9.0+cu130 or 2.9.0+rocm6.4.
  static const RE2 local_cuda(R"(\+cu(\d\d)(\d))");
  static const RE2 local_rocm(R"(\+rocm(\d+)\.(\d+))");
  Version local(2);
  if (version.empty() &&
      RE2::PartialMatch(torch.version, vendor == gpu::Vendor::Amd ? local_rocm : local_cuda, &local.front(),
                        &local.back()))
    return local;
  return first_components(leading_version(version), 2);
}

void check_torch_backend(AuditContext& context, const Package& torch) {
  const TorchBackend backend = detect_torch_backend(context.inventory, torch);

  // Only the first unsupported GPU is reported.
  const std::vector<gpu::Target>& gpus = context.report.gpus;
  const auto unsupported_gpu = std::ranges::find_if(
      gpus, [&](const gpu::Target& target) { return !backend_supports(backend, target.vendor); });
  if (unsupported_gpu == gpus.end()) {
    if (backend == TorchBackend::Rocm) check_rocm_kernels(context, torch);
    return;
  }

  Finding finding{
      .rule = "WrongTorch",
      .severity = Severity::Error,
      .message = fmt::format("torch {} {}, so it cannot use {}", torch.version, describe_backend(backend),
                             unsupported_gpu->name()),
      .remedy =
          "install torch from the index for that GPU's vendor, and keep other indexes from serving torch",
      .path = torch.metadata_path.str(),
  };
  // A torch of unknown kind is only a warning if the image's stack (its TOML description)
  // provides that torch.
  const bool is_provided_by_stack = context.build_info.provided_distributions.contains("torch");
  if (backend == TorchBackend::Unknown && is_provided_by_stack) finding.severity = Severity::Warning;
  context.add_package_finding(torch.name, std::move(finding));
}

}  // namespace slipway::audit
