#pragma once

#include "exporter/output.hpp"
#include "image/config.hpp"
#include "store/contents.hpp"

namespace slipway::exporter {

// Throws unless mksquashfs is there.
void require_squashfs();

// A root file system as one SquashFS file. It gets the files from which Apptainer and enroot take an image's
// variables and command, and the mount points that they cannot make in a read-only root.
void write_squashfs(const Output& output, const image::NodePtr& tree, const image::Config& config,
                    store::ContentStore& contents, std::optional<int64_t> fixed_time);

}  // namespace slipway::exporter
