#pragma once

// Finds libraries as glibc's loader would, without running it.

#include "audit/packages.hpp"

namespace slipway::audit {

struct Binary {
  RootPath path;  // with no link in it
  const image::Node* node;
  const Linkage* linkage;
};

// A program or a module with all that it brings into a process.
struct Process {
  struct Member {
    const Binary* binary;
    RootPath origin;
    size_t parent;
  };
  std::vector<Member> members;                   // in the order of loading
  std::map<std::string, const Binary*> by_name;  // each name that was asked for; null if the tree lacks it
};

class Loader {
 public:
  explicit Loader(const Inventory& inventory);

  const std::vector<Binary>& binaries() const { return binaries_; }
  // Those with this SONAME or file name, wherever they are.
  std::vector<const Binary*> named(const std::string& name) const;
  Process load(const Binary& first);
  // Whether the host is expected to supply it: a driver's library, or for a directory that is no system, the
  // host's own.
  bool is_the_hosts(const std::string& name);
  // The file that a program with no search path of its own gets for this name.
  std::optional<RootPath> found_by_default(const std::string& name) const;
  const std::vector<RootPath>& library_path() const { return library_path_; }

 private:
  void read_configuration(const RootPath& file, int depth);
  std::vector<RootPath> directories_of(const std::string& list, const RootPath& origin) const;
  std::optional<Process::Member> search(const std::string& name, const Process& process, size_t asker);
  const Binary* at(const RootPath& path);

  const Inventory& inventory_;
  std::vector<Binary> binaries_;
  std::map<RootPath, const Binary*> by_path_;
  std::multimap<std::string, const Binary*> by_name_;
  std::vector<RootPath> library_path_;
  std::vector<RootPath> system_directories_;
  std::optional<std::string> host_cache_;
};

bool is_driver_library(std::string_view name);

}  // namespace slipway::audit
