#include "audit/loader.hpp"

#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway::audit {

bool is_driver_library(std::string_view name) {
  static const RE2 pattern(
      R"(lib(?:cuda|cudadebugger|nvcuvid|nvoptix|nvidia-(?:ml|ptxjitcompiler|nvvm|encode|opticalflow|cfg|allocator|gpucomp|opencl))\.so(?:\..*)?)");
  return RE2::FullMatch({name.data(), name.size()}, pattern);
}

Loader::Loader(const Inventory& inventory) : inventory_(inventory) {
  image::walk(inventory.root, [&](const RootPath& path, const image::Node& node) {
    if (const FileFacts* facts = inventory.facts_of(node); facts != nullptr && facts->linkage)
      binaries_.push_back({path, &node, &*facts->linkage});
  });
  for (const Binary& binary : binaries_) {
    by_path_[binary.path] = &binary;
    by_name_.emplace(binary.path.name(), &binary);
    if (!binary.linkage->soname.empty() && binary.linkage->soname != binary.path.name())
      by_name_.emplace(binary.linkage->soname, &binary);
  }
  library_path_ = directories_of(join(inventory.variable("LD_LIBRARY_PATH"), ":"), {});
  read_configuration(RootPath("/etc/ld.so.conf"), 0);
  for (const char* below : {"/lib/x86_64-linux-gnu", "/lib/aarch64-linux-gnu", "/lib64", "/lib"}) {
    for (const char* top : {"", "/usr"}) system_directories_.emplace_back(std::string(top) + below);
  }
}

void Loader::read_configuration(const RootPath& file, int depth) {
  for (const std::string& line : split(inventory_.text_of(file), '\n')) {
    const std::string entry(trim(cut(line, '#').before));
    std::string_view rest = entry;
    if (entry.starts_with('/')) system_directories_.emplace_back(entry);
    if (!consume_prefix(rest, "include") || depth > 1) continue;
    const RootPath pattern = file.parent().resolve(trim(rest));
    const image::NodePtr directory = inventory_.find(pattern.parent());
    for (const auto& child : directory ? directory->children : decltype(directory->children)()) {
      if (::fnmatch(pattern.name().c_str(), child.first.c_str(), 0) == 0)
        read_configuration(pattern.parent() / child.first, depth + 1);
    }
  }
}

std::vector<RootPath> Loader::directories_of(const std::string& list, const RootPath& origin) const {
  std::vector<RootPath> directories;
  for (std::string entry : split(list, ':')) {
    // A directory's own binaries name it by its path on this host.
    if (const std::string top = inventory_.directory.string();
        !top.empty() && (entry + "/").starts_with(top + "/"))
      entry = "/" + entry.substr(top.size());
    entry = replace_all(replace_all(entry, "${ORIGIN}", origin.str()), "$ORIGIN", origin.str());
    if (entry.starts_with('/')) directories.emplace_back(entry);
  }
  return directories;
}

const Binary* Loader::at(const RootPath& path) {
  if (const auto known = by_path_.find(path); known != by_path_.end()) return known->second;
  const auto real = by_path_.find(inventory_.resolve(path));
  return by_path_[path] = real == by_path_.end() ? nullptr : real->second;
}

std::vector<const Binary*> Loader::named(const std::string& name) const {
  std::vector<const Binary*> found;
  for (auto [one, end] = by_name_.equal_range(name); one != end; ++one) found.push_back(one->second);
  return found;
}

std::optional<Process::Member> Loader::search(const std::string& name, const Process& process, size_t asker) {
  const Process::Member& from = process.members[asker];
  const Linkage& linkage = *from.binary->linkage;
  std::vector<RootPath> directories;
  const auto add = [&](const std::vector<RootPath>& more) {
    directories.insert(directories.end(), more.begin(), more.end());
  };
  // RPATH passes down to what a library loads, and counts only where there is no RUNPATH.
  for (size_t i = asker; !linkage.runpath; i = process.members[i].parent) {
    const Linkage& above = *process.members[i].binary->linkage;
    if (!above.runpath) add(directories_of(above.rpath.value_or(""), process.members[i].origin));
    if (i == 0) break;
  }
  add(library_path_);
  add(directories_of(linkage.runpath.value_or(""), from.origin));
  // Python packages load their libraries by path before their modules ask for them by name, as torch does.
  const std::optional<RootPath> site = inventory_.site_of(process.members[0].binary->path);
  const auto preloaded = [&](const std::string& below) {
    for (const Binary* binary : site ? named(name) : std::vector<const Binary*>()) {
      if ((*site / below).contains(binary->path) && binary->path.parent().name() != "stubs") return binary;
    }
    return static_cast<const Binary*>(nullptr);
  };
  const bool uses_torch = std::ranges::any_of(
      process.members[0].binary->linkage->needed,
      [](const std::string& one) { return one.starts_with("libtorch") || one == "libc10.so"; });
  for (const char* below : {"torch/lib", "nvidia"}) {
    if (const Binary* binary = uses_torch ? preloaded(below) : nullptr)
      return Process::Member{binary, binary->path.parent(), asker};
  }
  add(system_directories_);
  if (name.find('/') != std::string::npos)
    directories = directories_of(name.substr(0, name.rfind('/') + 1), from.origin);
  for (const RootPath& directory : directories) {
    const Binary* binary = at(directory / RootPath(name).name());
    if (binary != nullptr && binary->linkage->machine == linkage.machine)
      return Process::Member{binary, inventory_.resolve(directory), asker};
  }
  const std::vector<std::string> parts = from.binary->path.parts();
  const size_t top = site ? site->parts().size() : 0;
  for (const std::string& below : {top < parts.size() ? parts[top] : "", std::string()}) {
    if (const Binary* binary = preloaded(below)) return Process::Member{binary, binary->path.parent(), asker};
  }
  return std::nullopt;
}

Process Loader::load(const Binary& first) {
  Process process{{{&first, first.path.parent(), 0}}, {}};
  if (!first.linkage->soname.empty()) process.by_name[first.linkage->soname] = &first;
  for (size_t i = 0; i < process.members.size(); ++i) {
    for (const std::string& name : process.members[i].binary->linkage->needed) {
      if (const auto known = process.by_name.find(name);
          known != process.by_name.end() && known->second != nullptr)
        continue;
      const std::optional<Process::Member> found = search(name, process, i);
      process.by_name[name] = found ? found->binary : nullptr;
      if (!found || std::ranges::count(process.members, found->binary, &Process::Member::binary) > 0)
        continue;
      process.by_name.emplace(found->binary->linkage->soname, found->binary);
      process.members.push_back(*found);
    }
  }
  return process;
}

std::optional<RootPath> Loader::found_by_default(const std::string& name) const {
  for (const auto* directories : {&library_path_, &system_directories_}) {
    for (const RootPath& directory : *directories) {
      if (inventory_.find(directory / name)) return inventory_.resolve(directory / name);
    }
  }
  return std::nullopt;
}

bool Loader::is_the_hosts(const std::string& name) {
  static const RE2 standard(
      R"((?:lib(?:c|m|dl|rt|util|pthread|resolv|stdc\+\+|gcc_s|gomp|z|python3[\d.]*)\.so|ld-linux).*)");
  if (is_driver_library(name)) return true;
  if (inventory_.is_system()) return false;
  if (!host_cache_) host_cache_ = is_file("/etc/ld.so.cache") ? read_file("/etc/ld.so.cache") : "";
  return RE2::FullMatch(name, standard) || host_cache_->find("/" + name + '\0') != std::string::npos;
}

}  // namespace slipway::audit
