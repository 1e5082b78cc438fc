// Scans a directory of the host into an Inventory: the file tree, and the facts about each file that an audit
// needs. A walk builds the tree, and all cores then examine the regular files.
// take_inventory() is declared in audit/inventory.hpp.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "audit/scan/scan.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"

namespace slipway::audit {
namespace {

// If a file is replaced by a FIFO during the audit, O_NONBLOCK keeps open() from hanging.
constexpr int kOpenAuditedFile = O_RDONLY | O_NONBLOCK;

image::FileInfo info_with_owner_and_mode(image::FileType type, const struct stat& status) {
  return {.type = type,
          .mode = static_cast<uint16_t>(status.st_mode & 07777),
          .uid = status.st_uid,
          .gid = status.st_gid};
}

class DirectoryWalker {
 public:
  DirectoryWalker(Inventory& inventory, Hashing hashing)
      : inventory_(inventory), host_root_(inventory.directory.string()), hashing_(hashing) {}

  // `path` is the directory's path in the audited tree. The root has an empty path and depth 0.
  image::NodePtr walk(const Fd& directory, const std::string& path, size_t depth) {
    auto node = std::make_shared<image::Node>();
    node->info = info_with_owner_and_mode(image::FileType::Directory, directory.status());
    if (depth == 0) root_has_usr_ = ::faccessat(directory.get(), "usr", F_OK, 0) == 0;

    const std::vector<std::string> names = list_directory(directory);
    std::vector<image::NodePtr> children(names.size());
    const auto read_child = [&](size_t i) {
      children[i] = read_named_entry(directory, names[i], path, depth);
    };
    // Most files of an environment lie below this one directory. With hashing, the order of the walk decides
    // under which of its paths a content is examined.
    const bool is_site = path.ends_with("-packages") && path.find("-packages/") == std::string::npos;
    if (is_site && hashing_ == Hashing::Skip) {
      parallel_for(names.size(), read_child);
    } else {
      for (size_t i = 0; i < names.size(); ++i) read_child(i);
    }

    for (size_t i = 0; i < names.size(); ++i) {
      if (children[i]) node->children.emplace(names[i], std::move(children[i]));
    }
    return node;
  }

  // The regular files that the walk has seen. Files with the same facts key (the hash or inode under which
  // the inventory keeps a file's facts) are listed once.
  std::vector<FileToExamine> take_files() { return std::move(files_); }

 private:
  struct Entry {
    const Fd& parent;
    const std::string& name;
    std::string path;  // in the audited tree
    struct stat status {};
  };

  // Returns null for an entry that is left out. `path` and `depth` are those of `directory`.
  image::NodePtr read_named_entry(const Fd& directory, const std::string& name, const std::string& path,
                                  size_t depth) {
    Entry entry{.parent = directory, .name = name, .path = path + "/" + name};
    if (::fstatat(directory.get(), name.c_str(), &entry.status, AT_SYMLINK_NOFOLLOW) != 0) return nullptr;
    if (S_ISLNK(entry.status.st_mode)) follow_symlink_into_installer_cache(entry);
    if (depth == 0 && is_mounted_proc_or_sys(entry)) return nullptr;

    try {
      return read_entry(entry, depth + 1);
    } catch (const Error& error) {
      if (error.fault() != Fault::Host) throw;
      const std::lock_guard lock(mutex_);
      inventory_.unreadable_paths.push_back(entry.path);
      return nullptr;
    }
  }

  static bool is_mounted_proc_or_sys(const Entry& entry) {
    if (entry.name != "proc" && entry.name != "sys") return false;
    return entry.status.st_dev != entry.parent.status().st_dev;
  }

  // Some Python installers fill site-packages with symlinks into their cache, outside the environment.
  // Such a symlink is treated as the file that it points to, by giving the entry that file's status.
  // The symlinks of a root file system are not followed, because they do not refer to the host's files.
  void follow_symlink_into_installer_cache(Entry& entry) const {
    const std::string host_path = host_root_ + entry.path;
    if (root_has_usr_ || host_path.find("/site-packages/") == std::string::npos) return;

    std::error_code error;
    const fs::path target = fs::canonical(host_path, error);
    if (error || !is_file(target)) return;
    const bool is_outside = !target.string().starts_with(host_root_ + "/");
    if (is_outside) ::stat(target.c_str(), &entry.status);
  }

  // Returns null for a device, a FIFO, a socket, or a directory that is nested too deeply.
  image::NodePtr read_entry(const Entry& entry, size_t depth) {
    throw_if_interrupted();
    if (S_ISLNK(entry.status.st_mode)) return read_symlink(entry);
    if (S_ISREG(entry.status.st_mode)) return read_regular_file(entry);
    if (!S_ISDIR(entry.status.st_mode) || depth >= image::kMaxPathDepth) return nullptr;
    return walk(entry.parent.open_at(entry.name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW), entry.path, depth);
  }

  image::NodePtr read_symlink(const Entry& entry) const {
    image::FileInfo info = info_with_owner_and_mode(image::FileType::Symlink, entry.status);
    std::error_code ignored;
    info.target = fs::read_symlink(host_root_ + entry.path, ignored).string();

    // A host path that leads into the audited directory becomes a path in the audited tree.
    if (info.target->starts_with(host_root_ + "/")) info.target.edit().erase(0, host_root_.size());
    return image::make_node(std::move(info));
  }

  image::NodePtr read_regular_file(const Entry& entry) {
    image::FileInfo info = info_with_owner_and_mode(image::FileType::Regular, entry.status);
    info.size = entry.status.st_size;
    info.content = facts_key_of(entry);

    const std::lock_guard lock(mutex_);
    const bool may_repeat = hashing_ == Hashing::Files || entry.status.st_nlink > 1;
    const bool is_new_key = !may_repeat || seen_keys_.insert(info.content).second;
    if (is_new_key) files_.push_back({.path = entry.path, .info = info, .facts_key = info.content});
    return image::make_node(std::move(info));
  }

  // Without hashing, the inode identifies a file, so that hard links share their facts.
  Digest facts_key_of(const Entry& entry) const {
    if (hashing_ == Hashing::Files) {
      FileReader reader(entry.parent.open_at(entry.name, kOpenAuditedFile));
      return HashingReader(reader).finish();
    }
    KeyHasher hash("inode");
    hash.add("device", entry.status.st_dev).add("number", entry.status.st_ino);
    // One path of a file may be searched for credentials, although another path of the file is not.
    if (entry.status.st_nlink > 1) hash.add("way", examination_key(entry.path));
    return hash.finish();
  }

  Inventory& inventory_;
  std::string host_root_;  // the audited directory's path on the host
  Hashing hashing_;
  bool root_has_usr_ = false;  // which marks a root file system
  std::mutex mutex_;           // guards the next two members, and the inventory
  std::set<Digest> seen_keys_;
  std::vector<FileToExamine> files_;
};

bool has_dist_info_child(const image::Node& directory) {
  for (const auto& [name, child] : directory.children) {
    if (name.ends_with(".dist-info")) return true;
  }
  return false;
}

}  // namespace

Inventory take_inventory(const fs::path& directory, Hashing hashing) {
  Inventory inventory{.directory = fs::canonical(directory)};
  DirectoryWalker walker(inventory, hashing);
  inventory.root = walker.walk(Fd::open(directory, O_RDONLY | O_DIRECTORY), "", 0);
  inventory.root_is_site_packages = has_dist_info_child(*inventory.root);

  inventory.reopen = [host_root = inventory.directory.string()](const RootPath& path,
                                                                const image::Node& /*file*/) {
    return Fd::open(host_root + path.str(), kOpenAuditedFile);
  };
  const auto open = [&](const FileToExamine& file) {
    return Fd::open(inventory.directory.string() + file.path, kOpenAuditedFile);
  };
  examine_files(walker.take_files(), open, inventory);
  return inventory;
}

}  // namespace slipway::audit
