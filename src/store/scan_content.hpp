#pragma once

// The last part of a scan (scan.hpp): gives the nodes of regular files their content and their link groups.

#include <sys/stat.h>

#include <memory>
#include <string>
#include <vector>

#include "store/scan.hpp"

namespace slipway::store {

// A batch of files is one task for a thread, and one lookup in the cache of digests.
// Larger batches leave threads idle in a small tree, and smaller batches need more transactions.
constexpr size_t kFilesPerScanBatch = 128;

// Anything but a directory.
struct ScannedFile {
  std::string relative;  // empty if the scan starts at this file
  size_t position;       // in the order of the walk
  std::shared_ptr<image::Node> node;
};

struct ScannedRegularFile {
  ScannedFile file;
  struct stat status;
};

fs::path scanned_path(const fs::path& start, const std::string& relative);

enum class ScanThreads { One, All };

// All hard links to one inode must be passed in one call. Each inode is read once.
void read_scanned_content(const fs::path& start, std::vector<ScannedRegularFile> files,
                          const ScanOptions& options, ScanThreads threads);

}  // namespace slipway::store
