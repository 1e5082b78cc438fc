// Reaches AMD's GPUs through the host's HIP runtime. open_amd_devices() is declared in device.hpp.
// An image's own runtime is not used, since Slipway never runs an image's code outside a container.

#include <fmt/core.h>

#include <cstdlib>

#include "base/files.hpp"
#include "base/text.hpp"
#include "gpu/code.hpp"
#include "gpu/device/device.hpp"
#include "gpu/device/shared_library.hpp"

namespace slipway::gpu {
namespace {

std::string hip_error_name(const SharedLibrary& hip, int status) {
  const char* name = hip.call<const char*>("hipGetErrorName", status);
  return name == nullptr ? fmt::format("error {}", status) : name;
}

template <class... Arguments>
void call_hip(const SharedLibrary& hip, const char* function, Arguments... arguments) {
  const int status = hip.call(function, arguments...);
  if (status == 0) return;
  throw Error(Fault::Host,
              fmt::format("HIP's runtime fails in {} with {}", function, hip_error_name(hip, status)))
      .remedy("check that rocminfo lists the GPU, and that you may open /dev/kfd");
}

// Only AMD's own package of the driver has a version. The driver that comes with Linux has none.
std::string amdgpu_module_version() {
  const fs::path file = "/sys/module/amdgpu/version";
  if (!is_file(file)) return "";
  return std::string(trim(read_file(file)));
}

class AmdDevice final : public Device {
 public:
  AmdDevice(const SharedLibrary& hip, int index) : hip_(hip), index_(index) {
    // The layout of hipDeviceProp_t differs between releases. In all of them, the product's name comes first,
    // and the only later text is the target, such as "gfx90a:sramecc+:xnack-".
    constexpr size_t kProductNameSize = 256;
    constexpr size_t kRoomForProperties = 8192;
    std::string properties(kRoomForProperties, '\0');
    const char* function =
        hip_.has("hipGetDevicePropertiesR0600") ? "hipGetDevicePropertiesR0600" : "hipGetDeviceProperties";
    call_hip(hip_, function, properties.data(), index);

    const size_t target_start = properties.find("gfx", kProductNameSize);
    if (target_start == std::string::npos) {
      throw Error(Fault::Host, "HIP's runtime does not name the GPU's target")
          .remedy("please report this with the output of rocminfo");
    }
    target = amd_target(cut(properties.substr(target_start), '\0').before);
    product = cut(properties, '\0').before;
    driver_version = amdgpu_module_version();
  }

  std::string try_loading(const std::string& module) override {
    call_hip(hip_, "hipSetDevice", index_);
    void* loaded = nullptr;
    const int status = hip_.call("hipModuleLoadData", &loaded, module.c_str());
    if (status != 0) return hip_error_name(hip_, status);
    call_hip(hip_, "hipModuleUnload", loaded);
    return "";
  }

 private:
  SharedLibrary hip_;
  int index_;
};

}  // namespace

Devices open_amd_devices(const std::string& visible) {
  if (!visible.empty()) ::setenv("ROCR_VISIBLE_DEVICES", visible.c_str(), 1);
  const SharedLibrary hip{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so",
                          "/opt/rocm/lib/libamdhip64.so", "libamdhip64.so.5"};
  if (!hip.is_open()) {
    throw Error(Fault::Host, "this host has no HIP runtime (libamdhip64.so)")
        .remedy("on a host with the GPU, install HIP's runtime, or name its directory in LD_LIBRARY_PATH");
  }
  call_hip(hip, "hipInit", 0);
  int count = 0;
  call_hip(hip, "hipGetDeviceCount", &count);

  Devices devices;
  for (int index = 0; index < count; ++index) devices.push_back(std::make_unique<AmdDevice>(hip, index));
  return devices;
}

}  // namespace slipway::gpu
