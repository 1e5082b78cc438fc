// Writes a file tree from memory to the disk, either into a user's output directory or as an overlayfs lower
// directory. In a lower directory, a large file may be a "stub": a sparse file whose xattrs redirect the
// overlay to the real content, an "object" in Slipway's local storage (the "store").
//
// A tree is written in four passes:
//
//   1. Create the directories, private and writable, and sort all other files into batches.
//   2. Create the files of the batches, on all cores.
//   3. Create hard links to files of pass 2.
//   4. Set the metadata of the directories, children before parents. This pass comes last, because creating a
//      file changes its directory's mtime, and because a directory's real mode may forbid writing.
//
// Files are addressed by path. No path can lead out through a symlink, because pass 1 has created or checked
// every directory on the way.

#include "store/materialize.hpp"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"
#include "store/store.hpp"
#include "store/xattrs.hpp"

namespace slipway::store {
namespace {

using image::FileInfo;
using image::FileType;
using image::Node;

// A directory's files are split into batches of about this many bytes, so that several threads can share a
// directory of large files.
constexpr uint64_t kBytesPerBatch = 64 * kMiB;
// The content of this many small files is read in one transaction, and is held in memory meanwhile.
constexpr size_t kFilesPerRead = 64;
// The mode of a new file, until its real mode is set.
constexpr mode_t kInitialFileMode = 0600;

void check_call(int result, const char* action, const std::string& path) {
  if (result < 0) throw os_error(std::string(action) + " " + path);
}

// S_IFCHR or S_IFBLK for a device, and otherwise 0.
uint32_t device_type_of(const FileInfo& info) {
  if (info.type == FileType::CharDevice) return S_IFCHR;
  if (info.type == FileType::BlockDevice) return S_IFBLK;
  return 0;
}

bool is_acl_xattr(const std::string& name) { return name.starts_with("system."); }

// A rootless process can set only ACLs and "user.*" xattrs, and some "user.*" names are reserved for Slipway
// and for the overlay. Every other xattr is stored under a prefix.
std::string xattr_name_in_lower_directory(const std::string& name) {
  const bool is_reserved = name.starts_with(kInternalXattrPrefix) || name.starts_with(kRootlessOverlayXattrs);
  const bool anyone_can_set = (name.starts_with("user.") && !is_reserved) || is_acl_xattr(name);
  if (anyone_can_set || is_real_root()) return name;
  return std::string(kStashedXattrPrefix) + name;
}

class TreeWriter {
 public:
  struct OverlayOptions {
    LargeFiles large_files;
    const EmulatedOwners* owners;
  };

  // With `overlay`, the writer writes a lower directory. Without, it writes a user's output directory.
  TreeWriter(image::ContentSource& contents, std::optional<OverlayOptions> overlay)
      : contents_(contents), overlay_(overlay) {}

  void write(const Node& root, const fs::path& directory) {
    create_directories_and_batches(root, directory);

    parallel_for(batches_.size(), [&](size_t i) { create_files(batches_[i]); });

    for (const HardLink& link : hard_links_) {
      remove_existing(link.path);
      check_call(::link(link.target.c_str(), link.path.c_str()), "create", link.path);
    }

    for (const Entry& entry : directories_) set_metadata(entry);
  }

 private:
  struct Entry {
    std::string path;
    const FileInfo* info;
  };
  // Files of one directory. The paths are built only when needed, since a tree may have millions of files.
  using Child = image::DirectoryEntries::Entry;
  struct Batch {
    std::string directory;
    std::vector<const Child*> files;
  };
  struct HardLink {
    std::string target;
    std::string path;
  };

  // A batch never spans directories, since threads that create files in one directory wait for each other.
  void create_directories_and_batches(const Node& directory, const std::string& path) {
    Batch batch{.directory = path};
    uint64_t batch_bytes = 0;
    for (const Child& named_child : directory.children) {
      const auto& [name, child] = named_child;
      Entry entry{.path = path + "/" + name, .info = &child->info};
      if (child->is_directory()) {
        create_writable_directory(entry.path);
        create_directories_and_batches(*child, entry.path);
        directories_.push_back(std::move(entry));
        continue;
      }
      if (const Entry* target = hard_link_target(entry)) {
        hard_links_.push_back({.target = target->path, .path = entry.path});
        continue;
      }

      batch.files.push_back(&named_child);
      batch_bytes += child->info.size;
      if (batch_bytes >= kBytesPerBatch) {
        batches_.push_back(std::exchange(batch, {.directory = path}));
        batch_bytes = 0;
      }
    }
    if (!batch.files.empty()) batches_.push_back(std::move(batch));
  }

  void create_writable_directory(const std::string& path) const {
    const bool already_exists = !overlay_ && fs::is_directory(fs::symlink_status(path));
    if (already_exists) {
      fs::permissions(path, fs::perms::owner_all, fs::perm_options::add);
      return;
    }
    remove_existing(path);
    check_call(::mkdir(path.c_str(), S_IRWXU), "create", path);
  }

  // Returns the earlier entry that `entry` must be a hard link to, or null if `entry` needs its own inode.
  const Entry* hard_link_target(const Entry& entry) {
    if (entry.info->link_group == 0) return nullptr;
    const auto [position, is_first] = first_of_link_group_.try_emplace(entry.info->link_group, entry);
    const Entry& first = position->second;
    // Hard links share an inode, so files whose metadata differ cannot be linked.
    if (is_first || *first.info != *entry.info) return nullptr;
    return &first;
  }

  void remove_existing(const std::string& path) const {
    if (overlay_) return;  // a lower directory starts empty
    const bool is_gone = ::unlink(path.c_str()) == 0 || errno == ENOENT;
    if (!is_gone) remove_tree(path);
  }

  void create_files(const Batch& batch) const {
    std::span<const Child* const> remaining = batch.files;
    while (!remaining.empty()) {
      const std::span<const Child* const> files = remaining.first(std::min(remaining.size(), kFilesPerRead));
      remaining = remaining.subspan(files.size());

      const std::vector<std::string> small_contents = read_small_contents(files);
      for (size_t i = 0; i < files.size(); ++i) {
        const auto& [name, node] = *files[i];
        create_file({.path = batch.directory + "/" + name, .info = &node->info}, small_contents[i]);
      }
    }
  }

  // Returns an element for each file, which is empty unless the file is small.
  std::vector<std::string> read_small_contents(std::span<const Child* const> files) const {
    std::vector<std::string> small_contents(files.size());
    std::vector<image::ContentSource::Reading> readings;
    for (size_t i = 0; i < files.size(); ++i) {
      const FileInfo& info = files[i]->second->info;
      if (info.size == 0 || info.size >= ContentStore::kLargeSize) continue;
      small_contents[i].resize(info.size);
      readings.push_back(
          {.content = info.content, .size = info.size, .offset = 0, .buffer = small_contents[i]});
    }
    contents_.read_batch(readings);
    return small_contents;
  }

  // Creates anything but a directory.
  void create_file(const Entry& entry, std::string_view small_content) const {
    const std::string& path = entry.path;
    remove_existing(path);
    switch (entry.info->type) {
      case FileType::Regular: create_regular_file(entry, small_content); break;
      case FileType::Symlink:
        check_call(::symlink(entry.info->target->c_str(), path.c_str()), "create", path);
        break;
      case FileType::Fifo: check_call(::mkfifo(path.c_str(), kInitialFileMode), "create", path); break;
      case FileType::Deleted:
        // An overlay's whiteout is a character device 0:0, and needs no metadata.
        check_call(::mknod(path.c_str(), S_IFCHR, 0), "create", path);
        return;
      default:
        // An output directory must give no access to the host's devices.
        if (!overlay_) return;
        create_device(entry);
        break;
    }
    set_metadata(entry);
  }

  // A rootless process cannot create a device. An empty file with an emulated device number stands in.
  static void create_device(const Entry& entry) {
    mode_t mode = S_IFREG | kInitialFileMode;
    if (is_real_root()) mode = device_type_of(*entry.info);
    check_call(::mknod(entry.path.c_str(), mode, entry.info->device), "create", entry.path);
  }

  void create_regular_file(const Entry& entry, std::string_view small_content) const {
    const FileInfo& info = *entry.info;
    const Fd file = Fd::open(entry.path, O_WRONLY | O_CREAT | O_EXCL, kInitialFileMode);
    const bool uses_stubs = overlay_ && overlay_->large_files == LargeFiles::Stubs;
    if (info.size < ContentStore::kLargeSize) {
      file.write(small_content);
    } else if (uses_stubs) {
      write_stub(entry, file);
    } else {
      contents_.copy_to(info.content, info.size, file);
    }
  }

  static void write_stub(const Entry& entry, const Fd& file) {
    const std::string object = "/" + ContentStore::object_name(entry.info->content);
    check_call(::ftruncate(file.get(), static_cast<off_t>(entry.info->size)), "set the size of", entry.path);

    const char* action = "set the overlay xattrs of";
    check_call(::fsetxattr(file.get(), kMetacopyXattr, "", 0, 0), action, entry.path);
    check_call(::fsetxattr(file.get(), kRedirectXattr, object.data(), object.size(), 0), action, entry.path);
  }

  // The owner comes before the xattrs and the mode, because chown clears capabilities and setuid bits.
  void set_metadata(const Entry& entry) const {
    const FileInfo& info = *entry.info;
    set_times(entry);
    if (overlay_) {
      const Ownership ownership{
          .uid = info.uid, .gid = info.gid, .device_type = device_type_of(info), .device = info.device};
      overlay_->owners->give(entry.path, ownership);
    }

    // ACLs come last. An ACL also sets the mode, and only root can set xattrs on a read-only file.
    for (const auto& [name, value] : *info.xattrs) {
      if (!is_acl_xattr(name)) set_xattr(entry.path, name, value);
    }
    for (const auto& [name, value] : *info.xattrs) {
      if (is_acl_xattr(name)) set_xattr(entry.path, name, value);
    }
    set_mode(entry);
  }

  // A lower directory's files keep the present as their atime, so that a cleaner of unused files spares them.
  void set_times(const Entry& entry) const {
    const int64_t mtime = std::max<int64_t>(entry.info->mtime, 0);
    const timespec time{.tv_sec = mtime / kNanosecondsPerSecond, .tv_nsec = mtime % kNanosecondsPerSecond};
    std::array atime_and_mtime{time, time};
    if (overlay_) atime_and_mtime[0].tv_nsec = UTIME_OMIT;
    const int result = ::utimensat(AT_FDCWD, entry.path.c_str(), atime_and_mtime.data(), AT_SYMLINK_NOFOLLOW);
    check_call(result, "set the time of", entry.path);
  }

  void set_mode(const Entry& entry) const {
    const FileInfo& info = *entry.info;
    if (info.type == FileType::Symlink) return;

    mode_t mode = info.mode;
    const bool keeps_set_id_bits = overlay_ || info.type == FileType::Directory;
    if (!keeps_set_id_bits) mode &= ~(S_ISUID | S_ISGID);
    check_call(::chmod(entry.path.c_str(), mode), "set the mode of", entry.path);
  }

  void set_xattr(const std::string& path, const std::string& name, const std::string& value) const {
    if (!overlay_ && !name.starts_with("user.")) return;
    // The tree may come from another machine's build cache, and must not control the overlay.
    // A forged redirect could show any object of the store to a step.
    if (name.starts_with(kOverlayXattrs)) return;

    const std::string name_on_disk = overlay_ ? xattr_name_in_lower_directory(name) : name;
    if (::lsetxattr(path.c_str(), name_on_disk.c_str(), value.data(), value.size(), 0) == 0) return;
    // Some file systems have no xattrs, and a symlink can have no "user.*" xattr.
    if (errno == ENOTSUP || errno == EPERM) return;
    throw os_error("set the xattr " + name + " of " + path);
  }

  image::ContentSource& contents_;
  std::optional<OverlayOptions> overlay_;
  std::vector<Batch> batches_;
  std::vector<Entry> directories_;  // children before their parents
  std::map<uint64_t, Entry> first_of_link_group_;
  std::vector<HardLink> hard_links_;
};

}  // namespace

void write_tree(const image::NodePtr& tree, const fs::path& directory, image::ContentSource& contents) {
  fs::create_directories(directory);
  TreeWriter(contents, std::nullopt).write(*tree, directory);
}

void write_lower_directory(const image::NodePtr& diff, const fs::path& directory, Store& store,
                           LargeFiles large_files) {
  const TreeWriter::OverlayOptions overlay{.large_files = large_files, .owners = &store.owners()};
  TreeWriter(store.contents(), overlay).write(*diff, directory);
}

}  // namespace slipway::store
