// Works out the devices, driver files and environment variables that give a container the GPUs that --gpus
// asks for. The host's Container Device Interface (CDI) files are tried first, and then a scan of /dev.

#include "sandbox/gpus.hpp"

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "sandbox/gpu_access/cdi.hpp"
#include "sandbox/gpu_access/host_devices.hpp"
#include "sandbox/gpu_access/selection.hpp"

namespace slipway::sandbox {
namespace {

Error too_few_gpus(const std::string& gpus_flag, size_t gpu_count) {
  const std::string problem = gpu_count == 0 ? "there is no GPU" : "there are too few GPUs";
  return Error(Fault::Host, problem + " for --gpus " + quote(gpus_flag))
      .remedy("run on a node that has GPUs and a loaded driver; on Slurm, use srun --gpus");
}

// A scheduler such as Slurm lists a job's GPUs in environment variables. This function returns those
// variables for the container. If `selection` has a count, each list is shortened to that count.
std::vector<std::string> visible_devices_variables(const GpuSelection& selection,
                                                   const std::string& gpus_flag) {
  std::vector<std::string> variables;
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"}) {
    std::vector<std::string> devices = split(environment_variable(name).value_or(""), ',');
    if (devices.empty()) continue;

    if (selection.count) {
      if (*selection.count > devices.size()) throw too_few_gpus(gpus_flag, devices.size());
      devices.resize(*selection.count);
    }
    variables.push_back(std::string(name) + "=" + join(devices, ","));
  }
  return variables;
}

}  // namespace

GpuAccess find_gpus(const std::string& gpus_flag, const WarningCallback& warn) {
  GpuSelection selection = GpuSelection::parse(gpus_flag);
  GpuAccess access;

  // Under a scheduler, the container gets all the devices, and the variables select among them.
  // Devices that the user has named explicitly override the scheduler's choice.
  if (selection.names.empty()) access.env = visible_devices_variables(selection, gpus_flag);
  if (!access.env.empty()) selection = GpuSelection::all();

  size_t gpu_count = add_cdi_gpus(access, selection, load_cdi_specifications(selection, warn));
  if (gpu_count == 0) gpu_count = add_host_gpus(access, selection);

  if (gpu_count < selection.minimum_count()) throw too_few_gpus(gpus_flag, gpu_count);
  return access;
}

}  // namespace slipway::sandbox
