#pragma once

// Simulates glibc's dynamic loader on an inventory (the scanned file tree of an image or a directory): finds
// the libraries that a program or a Python module would load. Nothing is executed.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "audit/inventory.hpp"

namespace slipway::audit {

// A dynamically linked program or a shared library. The pointers lead into the inventory, and are not null.
struct Binary {
  RootPath path;  // contains no symlink
  const image::Node* node;
  const DynamicInfo* dynamic;

  // Directories named "stubs" hold CUDA's link-time stand-ins for libraries, which implement nothing.
  bool is_stub() const { return path.parent().name() == "stubs"; }
};

// A binary as part of one process.
struct LoadedObject {
  const Binary* binary;
  RootPath origin;       // the directory in which the binary was found, which is the value of $ORIGIN
  size_t loaded_by = 0;  // the index in Process::objects of the object that needed this one
  // Whether only ld.so.conf leads to the library, and ld.so.cache does not list the library.
  bool is_missing_from_cache = false;
};

// A program or a Python module, with all the libraries that it loads directly or indirectly.
struct Process {
  std::vector<LoadedObject> objects;  // in load order, starting with the program or module
  // Every needed name, and the SONAME of every object. A name that was not found maps to null.
  std::map<std::string, const Binary*> libraries;
};

// The const functions may run beside one thread that calls the others.
class Loader {
 public:
  // `inventory` must outlive the loader, and the loader must outlive the Binary pointers that it returns.
  // `ld_library_path` is the value of that variable in the processes.
  Loader(const Inventory& inventory, const std::string& ld_library_path);

  // Every binary of the inventory, in the order of image::walk().
  const std::vector<Binary>& binaries() const { return binaries_; }
  // The binaries that have this SONAME or file name, whether or not they are on a search path.
  std::vector<const Binary*> binaries_named(const std::string& name) const;

  // Loads `entry_point`, which must be an element of binaries(), and everything that it needs.
  Process load(const Binary& entry_point);

  // Follows symlinks. Null if the path leads to no binary.
  const Binary* binary_at(const RootPath& path);

  // The library that `binary` gets for this name if nothing has been loaded before. May be null.
  const Binary* search_from(const Binary& binary, const std::string& name);

  // Null if no directory of LD_LIBRARY_PATH has the library.
  const Binary* find_in_ld_library_path(const std::string& name);

  // Whether a library that matches the shell pattern is in a directory that `binary` searches.
  bool finds_matching_library(const Binary& binary, const std::string& pattern) const;
  // The same for a program without RPATH or RUNPATH.
  bool finds_matching_library(const std::string& pattern) const;

  // Whether LD_LIBRARY_PATH, ld.so.conf or the defaults name this directory, which contains no symlink.
  bool is_searched_by_default(const RootPath& directory) const;

  // The file that a program without RPATH or RUNPATH gets for this library name, with symlinks resolved.
  std::optional<RootPath> find_on_default_path(const std::string& name) const;

  // Whether the host supplies this library, so that the inventory does not need to contain it.
  // The host always supplies the GPU driver. For a directory that is not a whole system, the host also
  // supplies the standard libraries, and every library in the host's ld.so.cache.
  bool is_supplied_by_host(const std::string& name);

 private:
  void index_binaries();

  std::vector<RootPath> parse_search_path(const std::string& search_path, const RootPath& origin) const;
  std::vector<RootPath> search_directories(const std::string& name, const Process& process,
                                           size_t requester_index) const;
  std::optional<LoadedObject> find_library(const std::string& name, const Process& process,
                                           size_t requester_index);
  const Binary* find_in_site(const std::string& name, const RootPath& site,
                             const std::vector<std::string>& subdirectories) const;
  std::optional<LoadedObject> search_library(const std::string& name, const Process& process,
                                             size_t requester_index);
  bool is_missing_from_cache(const RootPath& library) const;
  bool has_matching_entry(const std::vector<RootPath>& directories, const std::string& pattern) const;

  const Inventory& inventory_;
  std::vector<Binary> binaries_;
  std::multimap<std::string, const Binary*> binaries_by_name_;
  // Also caches the lookups of paths with symlinks, and holds null for paths that lead to no binary.
  std::map<RootPath, const Binary*> binaries_by_path_;
  std::vector<RootPath> ld_library_path_;
  std::vector<RootPath> system_directories_;  // those in ld.so.conf, then the default directories
  std::vector<RootPath> default_directories_;
  std::optional<std::string> host_ld_so_cache_;  // read on first use
};

// Whether a library is part of NVIDIA's driver, as libcuda.so.1 is.
bool is_driver_library(std::string_view name);

}  // namespace slipway::audit
