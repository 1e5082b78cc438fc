#pragma once

// Some of AMD's libraries load their GPU code from a "kernel directory", such as rocblas/library. The paths
// of its files name the GPUs. knowledge/ lists the layouts of such directories.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "audit/knowledge/knowledge.hpp"
#include "audit/report.hpp"

namespace slipway::audit {

struct KernelDirectory {
  CodeUnit unit;  // without a package
  RootPath first_file;
  const PackageKnowledge* knowledge = nullptr;
};

// Where a file lies in a kernel directory.
struct KernelFile {
  const PackageKnowledge* knowledge = nullptr;
  RootPath directory;
  std::string path_in_directory;  // starts with a slash
  bool is_tuning = false;         // the file helps to choose among kernels, and holds none
};

// The AMD targets that a path names, in order.
std::vector<gpu::Target> amd_targets_in_path(const std::string& path);

// Sorts an image's files into kernel directories.
class KernelDirectories {
 public:
  // `inventory` must outlive this object.
  explicit KernelDirectories(const Inventory& inventory);

  // Unset if the path is in no kernel directory.
  std::optional<KernelFile> locate(const RootPath& path) const;
  // Returns false if the file is in no kernel directory.
  bool add(const RootPath& path, const image::Node& file);
  // The directories that have GPU code, or that should have some.
  std::vector<KernelDirectory> take();

 private:
  // What a directory holds for one processor.
  struct ProcessorFiles {
    gpu::CodeList code;
    bool has_index = false;
    bool has_kernels = false;
  };

  struct Contents {
    KernelDirectory directory;
    std::map<std::string, ProcessorFiles> by_processor;
    bool has_common_index = false;  // one index for all processors
  };

  void add_to(const KernelFile& located, const RootPath& path, const image::Node& file);

  const Inventory& inventory_;
  // Each kind of directory, with the path that the image's variables give for it, if any.
  std::vector<std::pair<const PackageKnowledge*, std::optional<RootPath>>> layouts_;
  std::map<RootPath, Contents> directories_;
};

}  // namespace slipway::audit
