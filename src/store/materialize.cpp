#include "store/materialize.hpp"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <map>
#include <optional>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"
#include "store/scan.hpp"
#include "store/store.hpp"

namespace slipway::store {
namespace {

using image::FileInfo;
using image::FileType;
using image::Node;

// Directories are made first, then files on all cores, then further names of linked files, and last the
// directories' own data, from the inside out. Every directory on the way is one that this class made or saw
// to be no link.
class TreeWriter {
 public:
  // For a user, and for an overlay.
  explicit TreeWriter(image::ContentSource& contents) : contents_(contents) {}
  TreeWriter(Store& store, LargeFiles lower)
      : contents_(store.contents()), lower_(lower), owners_(&store.owners()) {}

  void write(const Node& root, const fs::path& directory) {
    make_directories(root, directory);
    parallel_for(batches_.size(), [&](size_t i) {
      for (const Entry& entry : batches_[i]) create(entry);
    });
    for (const auto& [first, other] : links_) {
      clear(other);
      check(::link(first.c_str(), other.c_str()), "create", other);
    }
    for (const Entry& entry : directories_) set_attributes(entry);
  }

 private:
  struct Entry {
    std::string path;
    const FileInfo* info;
  };

  static void check(ssize_t result, const std::string& verb, const std::string& path) {
    if (result < 0) throw os_error(verb + " " + path);
  }

  static uint32_t device_type(const FileInfo& info) {
    return info.type == FileType::CharDevice ? S_IFCHR : info.type == FileType::BlockDevice ? S_IFBLK : 0;
  }

  static std::string name_on_disk(const std::string& xattr) {
    const bool is_ours = xattr.starts_with(kMarkXattrs) || xattr.starts_with("user.overlay.");
    const bool can_set = (xattr.starts_with("user.") && !is_ours) || xattr.starts_with("system.");
    return can_set || is_real_root() ? xattr : std::string(kStashedXattrs) + xattr;
  }

  void clear(const std::string& path) const {
    if (!lower_ && ::unlink(path.c_str()) != 0 && errno != ENOENT) remove_tree(path);
  }

  void make_directories(const Node& directory, const std::string& path) {
    // A batch stays in one directory, since threads that create files in the same one wait for each other.
    std::vector<Entry> batch;
    uint64_t batch_bytes = 0;
    for (const auto& [name, node] : directory.children) {
      Entry entry{path + "/" + name, &node->info};
      if (node->is_directory()) {
        if (lower_ || !fs::is_directory(fs::symlink_status(entry.path))) {
          clear(entry.path);
          check(::mkdir(entry.path.c_str(), S_IRWXU), "create", entry.path);
        } else {
          fs::permissions(entry.path, fs::perms::owner_all, fs::perm_options::add);
        }
        make_directories(*node, entry.path);
        directories_.push_back(std::move(entry));
      } else if (!is_further_name(entry)) {
        batch_bytes += node->info.size;
        batch.push_back(std::move(entry));
        if (batch_bytes < 64 * kMiB) continue;
        batches_.push_back(std::exchange(batch, {}));
        batch_bytes = 0;
      }
    }
    if (!batch.empty()) batches_.push_back(std::move(batch));
  }

  bool is_further_name(const Entry& entry) {
    if (entry.info->link_group == 0) return false;
    const auto [first, is_new] = first_names_.try_emplace(entry.info->link_group, entry);
    if (is_new || *first->second.info != *entry.info) return false;
    links_.emplace_back(first->second.path, entry.path);
    return true;
  }

  void create(const Entry& entry) const {
    const FileInfo& info = *entry.info;
    const char* path = entry.path.c_str();
    clear(entry.path);
    switch (info.type) {
      case FileType::Regular: create_file(entry); break;
      case FileType::Symlink: check(::symlink(info.target.c_str(), path), "create", entry.path); break;
      case FileType::Fifo: check(::mkfifo(path, 0600), "create", entry.path); break;
      case FileType::Deleted: return check(::mknod(path, S_IFCHR, 0), "create", entry.path);
      default:
        // A user's directory gets no way into the host's devices.
        if (!lower_) return;
        check(::mknod(path, is_real_root() ? device_type(info) : S_IFREG | 0600, info.device), "create",
              entry.path);
    }
    set_attributes(entry);
  }

  void create_file(const Entry& entry) const {
    const FileInfo& info = *entry.info;
    const Fd file = Fd::open(entry.path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (lower_ != LargeFiles::Stubs || info.size < ContentStore::kLargeSize) {
      return contents_.copy_to(info.content, info.size, file);
    }
    const std::string object = "/" + ContentStore::object_name(info.content);
    check(::ftruncate(file.get(), static_cast<off_t>(info.size)), "size", entry.path);
    check(::fsetxattr(file.get(), "trusted.overlay.metacopy", "", 0, 0), "mark", entry.path);
    check(::fsetxattr(file.get(), "trusted.overlay.redirect", object.data(), object.size(), 0), "mark",
          entry.path);
  }

  // In this order, because a change of owner clears setuid bits and capabilities.
  void set_attributes(const Entry& entry) const {
    const FileInfo& info = *entry.info;
    const char* path = entry.path.c_str();
    const int64_t mtime = std::max<int64_t>(info.mtime, 0);
    const timespec time{mtime / kNanosecondsPerSecond, mtime % kNanosecondsPerSecond};
    const std::array times{time, time};
    check(::utimensat(AT_FDCWD, path, times.data(), AT_SYMLINK_NOFOLLOW), "set the time of", entry.path);
    if (lower_) owners_->give(entry.path, {info.uid, info.gid, device_type(info), info.device});
    // An access list sets the mode, after which a user may set no more.
    for (const bool access_lists : {false, true}) {
      for (const auto& [name, value] : info.xattrs) {
        if (name.starts_with("system.") == access_lists) set_xattr(entry, name, value);
      }
    }
    if (info.type != FileType::Symlink) {
      const bool exact = lower_ || info.type == FileType::Directory;
      check(::chmod(path, exact ? info.mode : info.mode & ~(S_ISUID | S_ISGID)), "set the mode of",
            entry.path);
    }
  }

  void set_xattr(const Entry& entry, const std::string& name, const std::string& value) const {
    if (!lower_ && !name.starts_with("user.")) return;
    // The overlay would obey it, and a manifest may come from a shared cache. A redirect can show any object.
    if (name.starts_with(kOverlayXattrs)) return;
    const std::string written = lower_ ? name_on_disk(name) : name;
    // Some file systems have none, and no link may have a user's.
    if (::lsetxattr(entry.path.c_str(), written.c_str(), value.data(), value.size(), 0) != 0 &&
        errno != ENOTSUP && errno != EPERM)
      throw os_error("set the xattr " + name + " of " + entry.path);
  }

  image::ContentSource& contents_;
  std::optional<LargeFiles> lower_;
  const EmulatedOwners* owners_ = nullptr;
  std::vector<std::vector<Entry>> batches_;
  std::vector<Entry> directories_;
  std::map<uint64_t, Entry> first_names_;
  std::vector<std::pair<std::string, std::string>> links_;
};

}  // namespace

void write_tree(const image::NodePtr& tree, const fs::path& directory, image::ContentSource& contents) {
  fs::create_directories(directory);
  TreeWriter(contents).write(*tree, directory);
}

void write_lower_directory(const image::NodePtr& diff, const fs::path& directory, Store& store,
                           LargeFiles large_files) {
  TreeWriter(store, large_files).write(*diff, directory);
}

}  // namespace slipway::store
