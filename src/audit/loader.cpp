// Simulates the library search of glibc's dynamic loader on the file tree of an audited image or directory,
// to find what a program or a Python module would load.
//
// glibc's loader loads libraries breadth first, and loads each name only once per process.
// When an object needs a library, the loader searches these directories in order:
//
//   1. The object's RPATH, then the RPATH of the object that loaded it, and so on up to the program.
//      This step is skipped if the object has a RUNPATH.
//   2. LD_LIBRARY_PATH.
//   3. The object's own RUNPATH. Unlike RPATH, RUNPATH is not inherited.
//   4. The directories in /etc/ld.so.conf. The real loader knows their libraries from ld.so.cache.
//   5. The default directories, such as /usr/lib.
//
// Python packages often preload libraries by path, before their modules ask for those libraries by name.
// For a process that starts in site-packages, two more steps model the preloading:
//
//   - If the module links torch, then torch/lib and nvidia/ are searched first, as torch has preloaded them.
//   - If all else fails, the object's own package is searched, and then the whole site-packages.

#include "audit/loader.hpp"

#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>

#include "audit/readers/loader_files.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

bool links_torch(const Binary& binary) {
  return std::ranges::any_of(binary.dynamic->needed, [](const std::string& name) {
    return name.starts_with("libtorch") || name == "libc10.so";
  });
}

// The first component of `path` below `site`, such as "torch". Empty if `path` is too short to have one.
std::string top_directory_in_site(const RootPath& path, const RootPath& site) {
  const std::vector<std::string> components = path.parts();
  const size_t site_depth = site.parts().size();
  if (site_depth >= components.size()) return "";
  return components[site_depth];
}

LoadedObject preloaded_object(const Binary& binary, size_t requester_index) {
  return {.binary = &binary, .origin = binary.path.parent(), .loaded_by = requester_index};
}

Process process_of_only(const Binary& binary) {
  return {.objects = {{.binary = &binary, .origin = binary.path.parent()}}};
}

}  // namespace

bool is_driver_library(std::string_view name) {
  static const RE2 pattern(
      R"(lib(?:cuda|cudadebugger|nvcuvid|nvoptix)"
      R"(|nvidia-(?:ml|ptxjitcompiler|nvvm|encode|opticalflow|cfg|allocator|gpucomp|opencl)))"
      R"(\.so(?:\..*)?)");
  return RE2::FullMatch({name.data(), name.size()}, pattern);
}

Loader::Loader(const Inventory& inventory, const std::string& ld_library_path) : inventory_(inventory) {
  index_binaries();
  ld_library_path_ = parse_search_path(ld_library_path, RootPath());

  system_directories_ = read_ld_so_conf(inventory);
  for (const char* directory : {"/lib/x86_64-linux-gnu", "/lib/aarch64-linux-gnu", "/lib64", "/lib"}) {
    default_directories_.emplace_back(directory);
    default_directories_.push_back(RootPath("/usr") / directory);
  }
  system_directories_.insert(system_directories_.end(), default_directories_.begin(),
                             default_directories_.end());
}

void Loader::index_binaries() {
  image::walk(inventory_.root, [&](const RootPath& path, const image::Node& node) {
    const FileFacts* facts = inventory_.facts_of(node);
    if (facts == nullptr || !facts->dynamic) return;
    binaries_.push_back({.path = path, .node = &node, .dynamic = &*facts->dynamic});
  });

  // The vector is complete, so pointers to its elements stay valid.
  for (const Binary& binary : binaries_) {
    const std::string file_name = binary.path.name();
    const std::string& soname = binary.dynamic->soname;
    binaries_by_path_[binary.path] = &binary;
    binaries_by_name_.emplace(file_name, &binary);
    if (!soname.empty() && soname != file_name) binaries_by_name_.emplace(soname, &binary);
  }
}

// Splits a search path at colons and expands $ORIGIN.
// Relative entries are dropped, because they depend on the working directory at run time.
std::vector<RootPath> Loader::parse_search_path(const std::string& search_path,
                                                const RootPath& origin) const {
  const std::string& host_root = inventory_.directory.native();
  std::vector<RootPath> directories;
  for (std::string entry : split(search_path, ':')) {
    // Binaries in an audited directory of the host refer to that directory by its host path.
    const bool is_host_path = !host_root.empty() && (entry + "/").starts_with(host_root + "/");
    if (is_host_path) entry = "/" + entry.substr(host_root.size());

    entry = replace_all(entry, "${ORIGIN}", origin.str());
    entry = replace_all(entry, "$ORIGIN", origin.str());
    if (entry.starts_with('/')) directories.emplace_back(entry);
  }
  return directories;
}

// The directories to search for `name`, in the order of steps 1 to 5 at the top of this file.
std::vector<RootPath> Loader::search_directories(const std::string& name, const Process& process,
                                                 size_t requester_index) const {
  const LoadedObject& requester = process.objects[requester_index];
  const std::optional<std::string>& runpath = requester.binary->dynamic->runpath;

  // A name with a slash is a path, and is not searched for.
  const size_t last_slash = name.rfind('/');
  if (last_slash != std::string::npos) {
    return parse_search_path(name.substr(0, last_slash + 1), requester.origin);
  }

  std::vector<RootPath> directories;
  const auto append = [&](const std::vector<RootPath>& more) {
    directories.insert(directories.end(), more.begin(), more.end());
  };
  if (!runpath) {
    for (size_t index = requester_index;; index = process.objects[index].loaded_by) {
      const LoadedObject& object = process.objects[index];
      const DynamicInfo& dynamic = *object.binary->dynamic;
      // An object's RPATH is ignored if the object also has a RUNPATH.
      if (dynamic.rpath && !dynamic.runpath) append(parse_search_path(*dynamic.rpath, object.origin));
      if (index == 0) break;
    }
  }
  append(ld_library_path_);
  if (runpath) append(parse_search_path(*runpath, requester.origin));
  append(system_directories_);
  return directories;
}

std::optional<LoadedObject> Loader::search_library(const std::string& name, const Process& process,
                                                   size_t requester_index) {
  const Binary& requester = *process.objects[requester_index].binary;
  const std::vector<RootPath> directories = search_directories(name, process, requester_index);
  const std::string file_name = RootPath(name).name();
  for (size_t i = 0; i < directories.size(); ++i) {
    // Like the real loader, skip a library for another CPU architecture.
    const RootPath path = directories[i] / file_name;
    const Binary* library = binary_at(path);
    if (library == nullptr || library->dynamic->machine != requester.dynamic->machine) continue;

    const bool is_system_directory =
        name == file_name && i + system_directories_.size() >= directories.size();
    return LoadedObject{.binary = library,
                        .origin = inventory_.resolve(directories[i]),
                        .loaded_by = requester_index,
                        .is_missing_from_cache = is_system_directory && is_missing_from_cache(path)};
  }
  return std::nullopt;
}

bool Loader::is_missing_from_cache(const RootPath& library) const {
  const std::string_view cache = inventory_.text_of(RootPath("/etc/ld.so.cache"));
  if (cache.empty() || cache_lists_library(cache, library.name())) return false;
  return std::ranges::none_of(default_directories_, [&](const RootPath& directory) {
    return inventory_.find(directory / library.name()) != nullptr;
  });
}

const Binary* Loader::search_from(const Binary& binary, const std::string& name) {
  const std::optional<LoadedObject> object = search_library(name, process_of_only(binary), 0);
  return object ? object->binary : nullptr;
}

const Binary* Loader::find_in_ld_library_path(const std::string& name) {
  for (const RootPath& directory : ld_library_path_) {
    if (const Binary* library = binary_at(directory / name)) return library;
  }
  return nullptr;
}

bool Loader::has_matching_entry(const std::vector<RootPath>& directories, const std::string& pattern) const {
  for (const RootPath& directory : directories) {
    const image::NodePtr node = inventory_.find(directory);
    if (!node) continue;
    for (const auto& [name, child] : node->children) {
      if (::fnmatch(pattern.c_str(), name.c_str(), 0) == 0 && inventory_.find(directory / name)) return true;
    }
  }
  return false;
}

bool Loader::finds_matching_library(const Binary& binary, const std::string& pattern) const {
  return has_matching_entry(search_directories(pattern, process_of_only(binary), 0), pattern);
}

bool Loader::finds_matching_library(const std::string& pattern) const {
  return has_matching_entry(ld_library_path_, pattern) || has_matching_entry(system_directories_, pattern);
}

std::optional<LoadedObject> Loader::find_library(const std::string& name, const Process& process,
                                                 size_t requester_index) {
  const Binary& entry_point = *process.objects.front().binary;
  const Binary& requester = *process.objects[requester_index].binary;
  const std::optional<RootPath> site = inventory_.site_packages_of(entry_point.path);

  if (site && links_torch(entry_point)) {
    const Binary* library = find_in_site(name, *site, {"torch/lib", "nvidia"});
    if (library != nullptr) return preloaded_object(*library, requester_index);
  }

  if (std::optional<LoadedObject> object = search_library(name, process, requester_index)) return object;

  if (site) {
    const Binary* library = find_in_site(name, *site, {top_directory_in_site(requester.path, *site), "."});
    if (library != nullptr) return preloaded_object(*library, requester_index);
  }
  return std::nullopt;
}

// Searches each of the subdirectories of `site` in turn, at any depth. CUDA's link-time stub
// libraries are skipped.
const Binary* Loader::find_in_site(const std::string& name, const RootPath& site,
                                   const std::vector<std::string>& subdirectories) const {
  const std::vector<const Binary*> candidates = binaries_named(name);
  for (const std::string& subdirectory : subdirectories) {
    const RootPath directory = site / subdirectory;
    for (const Binary* candidate : candidates) {
      if (directory.contains(candidate->path) && !candidate->is_stub()) return candidate;
    }
  }
  return nullptr;
}

const Binary* Loader::binary_at(const RootPath& path) {
  const auto cached = binaries_by_path_.find(path);
  if (cached != binaries_by_path_.end()) return cached->second;

  const auto resolved = binaries_by_path_.find(inventory_.resolve(path));
  const Binary* binary = resolved == binaries_by_path_.end() ? nullptr : resolved->second;
  binaries_by_path_[path] = binary;
  return binary;
}

std::vector<const Binary*> Loader::binaries_named(const std::string& name) const {
  std::vector<const Binary*> binaries;
  const auto [begin, end] = binaries_by_name_.equal_range(name);
  for (auto entry = begin; entry != end; ++entry) binaries.push_back(entry->second);
  return binaries;
}

Process Loader::load(const Binary& entry_point) {
  Process process = process_of_only(entry_point);
  if (!entry_point.dynamic->soname.empty()) process.libraries[entry_point.dynamic->soname] = &entry_point;

  // `objects` grows during the loop, and so serves as the queue of the breadth-first search.
  for (size_t index = 0; index < process.objects.size(); ++index) {
    for (const std::string& name : process.objects[index].binary->dynamic->needed) {
      // A name that one object did not find is searched again, since another object has other search paths.
      const Binary*& library = process.libraries[name];
      if (library != nullptr) continue;
      const std::optional<LoadedObject> object = find_library(name, process, index);
      if (!object) continue;
      library = object->binary;

      const bool is_loaded_already = std::ranges::count(process.objects, library, &LoadedObject::binary) > 0;
      if (is_loaded_already) continue;
      process.libraries.emplace(library->dynamic->soname, library);
      process.objects.push_back(*object);
    }
  }
  return process;
}

bool Loader::is_searched_by_default(const RootPath& directory) const {
  const auto leads_there = [&](const RootPath& entry) { return inventory_.resolve(entry) == directory; };
  return std::ranges::any_of(ld_library_path_, leads_there) ||
         std::ranges::any_of(system_directories_, leads_there);
}

std::optional<RootPath> Loader::find_on_default_path(const std::string& name) const {
  for (const std::vector<RootPath>* directories : {&ld_library_path_, &system_directories_}) {
    for (const RootPath& directory : *directories) {
      const RootPath path = directory / name;
      if (inventory_.find(path)) return inventory_.resolve(path);
    }
  }
  return std::nullopt;
}

bool Loader::is_supplied_by_host(const std::string& name) {
  static const RE2 standard_library(
      R"((?:lib(?:c|m|dl|rt|util|pthread|resolv|stdc\+\+|gcc_s|gomp|z|python3[\d.]*)\.so|ld-linux).*)");
  if (is_driver_library(name)) return true;
  if (inventory_.is_system()) return false;

  if (!host_ld_so_cache_) {
    const fs::path cache_file = "/etc/ld.so.cache";
    host_ld_so_cache_ = is_file(cache_file) ? read_file(cache_file) : "";
  }
  return cache_lists_library(*host_ld_so_cache_, name) || RE2::FullMatch(name, standard_library);
}

}  // namespace slipway::audit
