#pragma once

// Checks the audit's verdicts against a real GPU: has the driver load every module of GPU code in an image,
// and compares the driver's answers with the audit's. This is the core of `slipway test`.

#include <map>
#include <string>
#include <vector>

#include "audit/report.hpp"
#include "base/json.hpp"
#include "gpu/device/device.hpp"

namespace slipway::audit {

// The outcome for one code unit: a file with GPU code, or a directory of kernels.
struct UnitTest {
  std::string path;
  std::string package;
  gpu::Verdict verdict =
      gpu::Verdict::Missing;    // the audit's, without what the package could compile at run time
  bool is_ptx_too_new = false;  // whether the audit expects the driver to refuse the unit's PTX

  size_t loaded = 0;                      // modules
  std::map<std::string, size_t> refused;  // modules, by the driver's error
  size_t skipped = 0;                     // modules of PTX; see PtxModules
  // Modules that the driver has refused although the audit expects them to load, or the other way round.
  size_t surprises = 0;

  bool is_expected_to_load() const;
  // An unknown verdict agrees with any outcome.
  bool agrees() const;
};

struct DeviceTest {
  gpu::Target target;
  std::string product;
  std::string driver_version;
  std::vector<UnitTest> units;
  // Packages of which nothing has loaded, and which cannot compile at run time either.
  std::vector<std::string> failed_packages;
  std::vector<std::string> untested_paths;  // units without a module that a driver could load by itself
};

struct SmokeTestResult {
  std::string name;
  int status = 0;
  std::string output;  // the end of what the script printed
};

struct GpuTestReport {
  std::string subject;
  std::string digest;
  std::vector<DeviceTest> devices;
  std::vector<SmokeTestResult> smoke_tests;

  bool has_tested_something() const;
  bool has_passed() const;
};

// The driver takes up to seconds to compile a module that has only PTX for the GPU, and cuFFT has thousands.
enum class PtxModules { FirstOfEachFile, All };

// `inventory` must be able to reopen its files.
DeviceTest test_on_device(const Inventory& inventory, gpu::Device& device, PtxModules ptx);

std::string gpu_test_text(const GpuTestReport& report);
// `tool` is this program's name and version.
Json gpu_test_json(const GpuTestReport& report, const std::string& tool);

}  // namespace slipway::audit
