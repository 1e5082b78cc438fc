// Reaches NVIDIA's GPUs through CUDA's driver API. open_nvidia_devices() is declared in device.hpp.

#include <fmt/core.h>

#include <array>
#include <cstdlib>

#include "gpu/device/device.hpp"
#include "gpu/device/shared_library.hpp"

namespace slipway::gpu {
namespace {

// Values of CUdevice_attribute.
constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;

constexpr int kNvidiaTextSize = 256;

std::string cuda_error_name(const SharedLibrary& cuda, int status) {
  const char* name = nullptr;
  cuda.call("cuGetErrorName", status, &name);
  return name == nullptr ? fmt::format("error {}", status) : name;
}

template <class... Arguments>
void call_cuda(const SharedLibrary& cuda, const char* function, Arguments... arguments) {
  const int status = cuda.call(function, arguments...);
  if (status == 0) return;
  throw Error(Fault::Host,
              fmt::format("NVIDIA's driver fails in {} with {}", function, cuda_error_name(cuda, status)))
      .remedy("check that nvidia-smi lists the GPU, and that --gpus names it");
}

// CUDA's own API tells only which release of CUDA the driver belongs to.
std::string nvidia_driver_version() {
  const SharedLibrary nvml{"libnvidia-ml.so.1"};
  std::array<char, kNvidiaTextSize> version{};
  if (nvml.is_open() && nvml.call("nvmlInit_v2") == 0)
    nvml.call("nvmlSystemGetDriverVersion", version.data(), kNvidiaTextSize - 1);
  return version.data();
}

class NvidiaDevice final : public Device {
 public:
  NvidiaDevice(const SharedLibrary& cuda, int index) : cuda_(cuda) {
    call_cuda(cuda_, "cuDeviceGet", &handle_, index);
    int major = 0;
    int minor = 0;
    call_cuda(cuda_, "cuDeviceGetAttribute", &major, kCapabilityMajor, handle_);
    call_cuda(cuda_, "cuDeviceGetAttribute", &minor, kCapabilityMinor, handle_);
    std::array<char, kNvidiaTextSize> name{};
    call_cuda(cuda_, "cuDeviceGetName", name.data(), kNvidiaTextSize - 1, handle_);

    target = {.vendor = Vendor::Nvidia, .processor = fmt::format("sm_{}{}", major, minor)};
    product = name.data();
    driver_version = nvidia_driver_version();
  }

  std::string try_loading(const std::string& module) override {
    if (context_ == nullptr) call_cuda(cuda_, "cuDevicePrimaryCtxRetain", &context_, handle_);
    call_cuda(cuda_, "cuCtxSetCurrent", context_);

    void* loaded = nullptr;
    const int status = cuda_.call("cuModuleLoadData", &loaded, module.c_str());
    if (status != 0) return cuda_error_name(cuda_, status);
    call_cuda(cuda_, "cuModuleUnload", loaded);
    return "";
  }

 private:
  SharedLibrary cuda_;
  int handle_ = 0;
  void* context_ = nullptr;
};

}  // namespace

Devices open_nvidia_devices(const std::string& visible) {
  // By default the driver puts off most of the loading until a kernel is called, and caches what it compiles.
  ::setenv("CUDA_MODULE_LOADING", "EAGER", 1);
  ::setenv("CUDA_CACHE_DISABLE", "1", 1);
  if (!visible.empty()) {
    ::setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);  // as nvidia-smi counts
    ::setenv("CUDA_VISIBLE_DEVICES", visible.c_str(), 1);
  }

  const SharedLibrary cuda{"libcuda.so.1"};
  if (!cuda.is_open()) {
    throw Error(Fault::Host, "this host has no NVIDIA driver (libcuda.so.1)")
        .remedy("run slipway test on a host with the GPU; slipway audit needs none");
  }
  call_cuda(cuda, "cuInit", 0);
  int count = 0;
  call_cuda(cuda, "cuDeviceGetCount", &count);

  Devices devices;
  for (int index = 0; index < count; ++index) devices.push_back(std::make_unique<NvidiaDevice>(cuda, index));
  return devices;
}

}  // namespace slipway::gpu
