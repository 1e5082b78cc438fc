// Implements `slipway test`: opens the host's GPUs, loads an image's GPU code onto each kind, and runs the
// image's smoke tests.

#include "driver/test_image.hpp"

#include <algorithm>
#include <set>

#include "base/process.hpp"
#include "base/self.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "driver/stored_inventory.hpp"
#include "importer/image_finder.hpp"
#include "sandbox/gpu_access/selection.hpp"

namespace slipway::driver {
namespace {

// The report keeps this much of the end of a smoke test's output.
constexpr size_t kSmokeOutputSize = 4 * kKiB;

// Runs "$0" as the kit runs a stack's other scripts.
constexpr const char* kSmokeShell =
    R"(exec 2>&1; cd /tmp; if command -v bash >/dev/null; then exec bash -c "set -euo pipefail; $0"; fi; exec sh -euc "$0")";

// The host's GPUs decide, unless the host has none or has both. Then the image's code decides.
gpu::Vendor choose_vendor(const audit::Inventory& inventory) {
  const bool has_amd = fs::exists("/dev/kfd");
  if (has_amd != fs::exists("/dev/nvidiactl")) return has_amd ? gpu::Vendor::Amd : gpu::Vendor::Nvidia;
  const bool has_amd_code =
      std::ranges::any_of(audit::survey(inventory).units,
                          [](const audit::CodeUnit& unit) { return unit.code.has(gpu::Vendor::Amd); });
  return has_amd_code ? gpu::Vendor::Amd : gpu::Vendor::Nvidia;
}

gpu::Devices open_devices(gpu::Vendor vendor, const sandbox::GpuSelection& selection) {
  // A CDI name, such as nvidia.com/gpu=0, ends in an index or a UUID.
  std::vector<std::string> names;
  for (const std::string& name : selection.names) names.push_back(name.substr(name.rfind('=') + 1));
  if (std::ranges::count(names, "all") > 0) names.clear();

  const std::string visible = join(names, ",");
  gpu::Devices devices =
      vendor == gpu::Vendor::Amd ? gpu::open_amd_devices(visible) : gpu::open_nvidia_devices(visible);
  if (devices.size() < selection.minimum_count()) {
    throw Error(Fault::Host,
                "the driver finds " + std::to_string(devices.size()) + " of the GPUs that --gpus asks for")
        .remedy("ask for fewer GPUs, or for all");
  }
  if (selection.count) devices.resize(*selection.count);
  return devices;
}

// GPUs of one kind give the same answers.
audit::GpuTestReport load_gpu_code(const audit::Inventory& inventory, const sandbox::GpuSelection& selection,
                                   audit::PtxModules ptx) {
  audit::GpuTestReport report;
  std::set<gpu::Target> tested;
  for (const std::unique_ptr<gpu::Device>& device : open_devices(choose_vendor(inventory), selection)) {
    if (tested.insert(device->target).second)
      report.devices.push_back(audit::test_on_device(inventory, *device, ptx));
  }
  return report;
}

// The container is started by another process, since this process has the driver's threads.
audit::SmokeTestResult run_smoke_test(const audit::GpuSmokeTest& test, const std::string& image,
                                      const std::string& gpus) {
  Command command{.args = self_command()};
  command.args.insert(command.args.end(), {"run", "--gpus=" + gpus, "--network=none", "--entrypoint=sh", "--",
                                           image, "-c", kSmokeShell, test.script});
  const CommandResult result = run_command(command);

  std::string output = result.output + result.errors;
  output.erase(0, output.size() - std::min(output.size(), kSmokeOutputSize));
  return {.name = test.name, .status = result.status, .output = output};
}

}  // namespace

audit::GpuTestReport test_image(const std::string& name, const GpuTestRequest& request) {
  const sandbox::GpuSelection selection = sandbox::GpuSelection::parse(request.gpus);
  registry::Registries registries(site::Settings::load());
  store::Store store(store::default_store_path());
  const image::Image image = importer::ImageFinder(store, registries).find(name, image::Platform::host());
  const audit::Inventory inventory =
      take_stored_inventory(store, unpacked_layers_of(store, image), image.config);

  audit::GpuTestReport report = load_gpu_code(inventory, selection, request.ptx);
  report.digest = image.manifest.digest.str();
  for (const audit::GpuSmokeTest& test : audit::BuildInfo::read(inventory).gpu_smoke_tests) {
    report.smoke_tests.push_back(run_smoke_test(test, name, request.gpus));
  }
  return report;
}

audit::GpuTestReport test_directory(const fs::path& directory, const GpuTestRequest& request) {
  const sandbox::GpuSelection selection = sandbox::GpuSelection::parse(request.gpus);
  return load_gpu_code(audit::take_inventory(directory, audit::Hashing::Skip), selection, request.ptx);
}

}  // namespace slipway::driver
