#pragma once

// A complete description of a RUN, which refers only to data in the store (Slipway's local cache).
// Each execution of a RUN saves its RunSpec, so that `slipway shell` can start the same container
// without the Dockerfile.
// A RunSpec has the ids of secrets, but never their values.

#include <vector>

#include "base/encoding.hpp"
#include "engine/run/process_spec.hpp"
#include "plan/graph.hpp"
#include "store/snapshot.hpp"

namespace slipway::engine {

struct RunSpec {
  struct Mount {
    plan::Mount definition;  // its `from` and `source` are unused here, since `files` replaces them
    store::DiffRef files;    // a bind mount's files, or a cache mount's initial files; see mount_files.hpp
    Digest identity;         // names a cache mount's directory; see cache_identity()
  };

  store::SnapshotPtr snapshot;  // the root file system
  ProcessSpec process;
  std::vector<Mount> mounts;  // a mount inside another mount comes later

  // Leaves out process.limits, which a record must append after its other fields.
  void encode(Encoder& out) const;

  // The decoded snapshot knows its base image only by the digests of the uncompressed layers.
  // Its tree can therefore be loaded only if the store has the image unpacked.
  // All decoded secret mounts and SSH mounts are optional.
  // Throws ErrorKind::DamagedData if the bytes are not a valid RunSpec.
  static RunSpec decode(Decoder& in);
};

}  // namespace slipway::engine
