// Has a GPU's driver load the modules of an image, and compares the answers with the audit's verdicts.

#include "audit/gpu_test/gpu_test.hpp"

#include <algorithm>

#include "audit/rules/driver/driver_needs.hpp"
#include "base/interrupt.hpp"
#include "gpu/modules.hpp"

namespace slipway::audit {
namespace {

// One compiler has usually written all the PTX of a file, so a few modules show whether the driver can read
// it.
constexpr size_t kFirstPtxModules = 4;

bool is_runnable(gpu::Verdict verdict) {
  return verdict == gpu::Verdict::Native || verdict == gpu::Verdict::Ptx;
}

// A driver cannot load code that is meant for a link at run time, and is not given a library's private code.
gpu::CodeList loadable_part(const gpu::CodeList& code) {
  gpu::CodeList part = code;
  std::erase_if(part.entries, [](const auto& entry) {
    return entry.first.form == gpu::Code::Form::Lto || entry.first.embedded;
  });
  return part;
}

class DeviceTester {
 public:
  DeviceTester(const Inventory& inventory, gpu::Device& device, PtxModules ptx)
      : inventory_(inventory), device_(device), ptx_(ptx) {}

  UnitTest test(const CodeUnit& unit) {
    const gpu::CodeList code = loadable_part(unit.code);
    UnitTest result{.path = unit.path,
                    .package = unit.package,
                    .verdict = code.on(device_.target),
                    .is_ptx_too_new = is_ptx_too_new(code)};
    const RootPath path(unit.path);
    const image::NodePtr node = image::find(inventory_.root, path);
    if (node && !node->is_directory()) test_file(path, *node, result);
    if (node && node->is_directory()) {
      image::walk(node, [&](const RootPath& child, const image::Node& file) {
        test_file(path / child.str(), file, result);
      });
    }
    return result;
  }

 private:
  bool is_ptx_too_new(const gpu::CodeList& code) const {
    const Version driver = leading_version(device_.driver_version);
    if (driver.empty() || code.on(device_.target) != gpu::Verdict::Ptx) return false;
    const std::optional<DriverNeed> need = driver_need_of_ptx(code, &device_.target);
    return need && !need->is_met_by(driver);
  }

  void test_file(const RootPath& path, const image::Node& node, UnitTest& result) {
    const FileFacts* facts = inventory_.facts_of(node);
    if (facts == nullptr || facts->code.empty() || path.str().ends_with(".a")) return;
    const Fd file = inventory_.reopen(path, node);
    gpu::FileBytes bytes(file, node.info.size);
    if (facts->executable)
      bytes = bytes.part(facts->executable->modules_offset, facts->executable->modules_size);

    std::vector<gpu::Module> modules = gpu::find_modules(bytes);
    if (path.str().ends_with(".ptx")) modules = {{.size = bytes.size(), .code = facts->code}};
    size_t compiled = 0;
    for (const gpu::Module& module : modules) {
      throw_if_interrupted();
      const gpu::CodeList code = loadable_part(module.code);
      if (!code.has(device_.target.vendor)) continue;
      const gpu::Verdict verdict = code.on(device_.target);
      if (verdict == gpu::Verdict::Ptx && ptx_ == PtxModules::FirstOfEachFile &&
          compiled >= kFirstPtxModules) {
        ++result.skipped;
        continue;
      }

      const std::string error = device_.try_loading(bytes.read(module.offset, module.size));
      if (error.empty()) {
        ++result.loaded;
        if (verdict == gpu::Verdict::Ptx) ++compiled;
      } else {
        ++result.refused[error];
      }

      const bool should_load = is_runnable(verdict) && !is_ptx_too_new(code);
      if (verdict != gpu::Verdict::Unknown && should_load != error.empty()) ++result.surprises;
    }
  }

  const Inventory& inventory_;
  gpu::Device& device_;
  PtxModules ptx_;
};

}  // namespace

bool UnitTest::is_expected_to_load() const { return is_runnable(verdict) && !is_ptx_too_new; }

bool UnitTest::agrees() const {
  return surprises == 0 && (verdict == gpu::Verdict::Unknown || is_expected_to_load() == (loaded > 0));
}

bool GpuTestReport::has_tested_something() const {
  return !smoke_tests.empty() ||
         std::ranges::any_of(devices, [](const DeviceTest& device) { return !device.units.empty(); });
}

bool GpuTestReport::has_passed() const {
  const auto device_passed = [](const DeviceTest& device) {
    return device.failed_packages.empty() && std::ranges::all_of(device.units, &UnitTest::agrees);
  };
  return has_tested_something() && std::ranges::all_of(devices, device_passed) &&
         std::ranges::all_of(smoke_tests, [](const SmokeTestResult& test) { return test.status == 0; });
}

DeviceTest test_on_device(const Inventory& inventory, gpu::Device& device, PtxModules ptx) {
  DeviceTest result{
      .target = device.target, .product = device.product, .driver_version = device.driver_version};
  DeviceTester tester(inventory, device, ptx);

  // As in the audit, each group of a package's units needs one unit that works.
  std::map<std::pair<std::string, std::string>, bool> works_by_group;
  for (const CodeUnit& unit : survey(inventory).units) {
    UnitTest tested = tester.test(unit);
    const bool was_tried = tested.loaded > 0 || !tested.refused.empty();
    const gpu::Verdict verdict = unit.verdict_for(device.target);
    if (!unit.is_kernel_free()) {
      bool& works = works_by_group[{unit.package, unit.group}];
      // The audit's verdict stands for the code that the driver has not been given.
      const bool rests_on_other_code =
          verdict != gpu::Verdict::Missing && (!was_tried || verdict != tested.verdict);
      if (tested.loaded > 0 || rests_on_other_code) works = true;
    }

    if (was_tried) {
      result.units.push_back(std::move(tested));
    } else if (unit.code.has(device.target.vendor)) {
      result.untested_paths.push_back(unit.path);
    }
  }

  const BuildInfo build_info = BuildInfo::read(inventory);
  for (const auto& [key, works] : works_by_group) {
    const std::string& package = key.first;
    const auto declared = build_info.declared_processors.find(package);
    const bool is_declared_gap = declared != build_info.declared_processors.end() &&
                                 !declared->second.contains(device.target.processor);
    if (!works && !is_declared_gap && std::ranges::count(result.failed_packages, package) == 0)
      result.failed_packages.push_back(package);
  }
  return result;
}

}  // namespace slipway::audit
