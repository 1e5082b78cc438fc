#pragma once

// Reads the host's Container Device Interface (CDI) specifications, which say what a container needs in order
// to use a device.

#include <map>
#include <string>
#include <vector>

#include "sandbox/gpu_access/selection.hpp"
#include "sandbox/gpus.hpp"

namespace slipway::sandbox {

// Changes to a container. The two maps go from a path in the container to a path on the host.
struct CdiEdits {
  std::vector<std::string> env;  // NAME=value
  std::map<RootPath, fs::path> device_nodes;
  std::map<RootPath, fs::path> mounts;
};

struct CdiDevice {
  std::string name;  // such as "0", a UUID, or "all"
  CdiEdits edits;
};

// One file. Several files may describe devices of the same kind.
struct CdiSpecification {
  std::string kind;  // such as "nvidia.com/gpu"
  std::vector<CdiDevice> devices;
  CdiEdits common_edits;  // what each of this file's devices needs, such as the driver's libraries

  bool is_for_gpus() const { return kind.ends_with("/gpu"); }
};

// Reads the specifications for GPUs, and for the other kinds that `selection` names. The files are in
// $CDI_SPEC_DIRS, or else in /etc/cdi and /var/run/cdi. If several files have a device of the same kind and
// name, only the last file keeps the device.
//
// An invalid file is left out with a warning. So is a file or a device that needs a path which the host
// lacks.
std::vector<CdiSpecification> load_cdi_specifications(const GpuSelection& selection,
                                                      const WarningCallback& warn);

}  // namespace slipway::sandbox
