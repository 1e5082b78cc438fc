#pragma once

// Prepares a root file system for Apptainer and enroot, two container runtimes for HPC clusters.
//
// These runtimes run a bare SquashFS image, which has no OCI config. They read the image's environment
// variables and command from files inside the image.

#include "image/config.hpp"
#include "image/tree.hpp"
#include "store/contents.hpp"

namespace slipway::exporter {

// Returns a copy of `tree` with these additions:
//   - For Apptainer, the environment, the command and the labels of `config`, under /.singularity.d.
//   - For enroot, the environment in /etc/environment and the command in /etc/rc.
//   - The usual mount points, which a runtime cannot create in a read-only root.
//
// The content of the new files is added to `contents`.
image::NodePtr add_runtime_files(const image::NodePtr& tree, const image::Config& config,
                                 store::ContentStore& contents);

}  // namespace slipway::exporter
