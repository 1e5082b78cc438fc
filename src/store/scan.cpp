// Scans a directory on the disk into a file tree in memory.
//
// A scan has two phases. First, a single thread walks the directories, builds the tree, and lists the inodes
// of regular files. Then all cores read those files, and fill in the content digests.

#include "store/scan.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "store/rootless_files.hpp"
#include "store/xattr_reader.hpp"
#include "store/xattrs.hpp"

namespace slipway::store {
namespace {

using image::FileInfo;
using image::FileType;
using image::Node;

// A later time would come close to overflowing 64 bits of nanoseconds.
constexpr int64_t kLatestMtimeSeconds = 9'000'000'000;
// How many files are looked up in the cache of digests at a time.
constexpr size_t kFilesPerCacheLookup = 512;

// Returns nullopt for a socket, which no layer can hold.
std::optional<FileInfo> file_info_of(const fs::path& path, const struct stat& status) {
  const int64_t seconds = std::clamp<int64_t>(status.st_mtim.tv_sec, 0, kLatestMtimeSeconds);
  FileInfo info{.mode = static_cast<uint16_t>(status.st_mode & ALLPERMS),
                .uid = status.st_uid,
                .gid = status.st_gid,
                .mtime = seconds * kNanosecondsPerSecond + status.st_mtim.tv_nsec};

  switch (status.st_mode & S_IFMT) {
    case S_IFDIR: info.type = FileType::Directory; break;
    case S_IFIFO: info.type = FileType::Fifo; break;
    case S_IFREG:
      info.type = FileType::Regular;
      info.size = status.st_size;
      break;
    case S_IFLNK:
      info.type = FileType::Symlink;
      info.target = fs::read_symlink(path).string();
      break;
    case S_IFCHR:
      info.type = FileType::CharDevice;
      info.device = status.st_rdev;
      break;
    case S_IFBLK:
      info.type = FileType::BlockDevice;
      info.device = status.st_rdev;
      break;
    default: return std::nullopt;
  }
  return info;
}

class DirectoryScanner {
 public:
  explicit DirectoryScanner(const ScanOptions& options)
      : options_(options),
        is_emulated_(options.owners != nullptr && !is_real_root()),
        xattr_reader_(options.kind,
                      is_emulated_ ? XattrReader::Names::Emulated : XattrReader::Names::Literal) {}

  image::NodePtr run(const fs::path& start) {
    image::NodePtr root = scan_entry(start, "", 0);
    if (options_.find_cached_digests) use_cached_digests();

    // The largest files go first, so that no thread is left alone with a large file at the end.
    const auto size_of = [](const RegularFile& file) { return file.status.st_size; };
    std::ranges::stable_sort(unread_files_, std::greater(), size_of);
    parallel_for(unread_files_.size(), [&](size_t i) { read_content(unread_files_[i]); });
    return root;
  }

 private:
  // The inode of a regular file.
  struct RegularFile {
    std::string path;
    struct stat status;
    uint64_t link_group;
    std::vector<FileInfo*> links;  // each node of the tree that is a hard link to the inode
  };
  struct InodeId {
    dev_t device;
    ino_t number;
    auto operator<=>(const InodeId&) const = default;
  };

  // Returns null if the entry is left out of the tree.
  std::shared_ptr<Node> scan_entry(const fs::path& path, const std::string& relative, size_t depth) {
    if (depth > image::kMaxPathDepth) {
      throw Error(Fault::Input, fmt::format("{} exceeds the limit of {} nested directories", quote(relative),
                                            image::kMaxPathDepth));
    }
    const struct stat status = read_status(path, relative);

    Visit decision = Visit::Include;
    if (options_.filter && depth > 0) decision = options_.filter(relative, S_ISDIR(status.st_mode));
    if (decision == Visit::Skip) return nullptr;

    std::optional<FileInfo> info = file_info_of(path, status);
    if (!info) return nullptr;
    auto node = std::make_shared<Node>(Node{.info = std::move(*info)});
    if (options_.kind == ScanKind::Context) {
      node->info.uid = 0;
      node->info.gid = 0;
    }
    xattr_reader_.read(path, node->info);

    if (node->is_directory()) scan_children(path, relative, depth, *node);
    if (decision == Visit::Descend && node->children.empty()) return nullptr;
    if (S_ISREG(status.st_mode)) add_regular_file(path, relative, status, node->info);
    return node;
  }

  void scan_children(const fs::path& path, const std::string& relative, size_t depth, Node& directory) {
    throw_if_interrupted();
    const std::vector<std::string> names =
        list_directory(Fd::open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));

    for (const std::string& name : names) {
      const std::string child_relative = depth == 0 ? name : relative + "/" + name;
      std::shared_ptr<Node> child = scan_entry(path / name, child_relative, depth + 1);
      // The names are sorted, so each child belongs at the end of the map.
      if (child) directory.children.emplace_hint(directory.children.end(), name, std::move(child));
    }
  }

  struct stat read_status(const fs::path& path, const std::string& relative) const {
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) {
      if (errno != ENAMETOOLONG) throw os_error("examine " + path.string());
      throw Error(Fault::Input, "the path " + quote(relative) + " exceeds the kernel's limit on length")
          .remedy("remove the file in the step that creates it, or give the file a shorter path");
    }

    // No layer can hold a socket, but a step may have replaced a lower file with a socket.
    // So the socket is read as a whiteout, which is a character device 0:0.
    if (options_.kind == ScanKind::UpperDirectory && S_ISSOCK(status.st_mode)) status = {.st_mode = S_IFCHR};

    if (is_emulated_) apply_emulated_status(*options_.owners, path, status);
    return status;
  }

  void add_regular_file(const fs::path& path, const std::string& relative, const struct stat& status,
                        FileInfo& info) {
    uint64_t link_group = 0;
    if (status.st_nlink > 1) {
      const InodeId inode{.device = status.st_dev, .number = status.st_ino};
      const auto [entry, is_first_link] = position_of_inode_.try_emplace(inode, unread_files_.size());
      if (!is_first_link) {
        unread_files_[entry->second].links.push_back(&info);
        return;
      }
      link_group = KeyHasher("link group").add("salt", options_.salt).add("path", relative).finish().prefix();
    }
    unread_files_.push_back({.path = path, .status = status, .link_group = link_group, .links = {&info}});
  }

  // Removes from unread_files_ each file whose digest is cached.
  void use_cached_digests() {
    std::vector<RegularFile> uncached_files;
    for (size_t begin = 0; begin < unread_files_.size(); begin += kFilesPerCacheLookup) {
      const size_t end = std::min(begin + kFilesPerCacheLookup, unread_files_.size());
      std::vector<struct stat> batch;
      for (size_t i = begin; i < end; ++i) batch.push_back(unread_files_[i].status);

      const std::vector<std::optional<Digest>> digests = options_.find_cached_digests(batch);
      for (size_t i = 0; i < digests.size(); ++i) {
        RegularFile& file = unread_files_[begin + i];
        if (digests[i]) {
          set_content(file, *digests[i]);
        } else {
          uncached_files.push_back(std::move(file));
        }
      }
    }
    unread_files_ = std::move(uncached_files);
  }

  void read_content(const RegularFile& file) const {
    // A metacopy file has no data of its own. read_upper_directory() takes the digest from the lower file.
    const auto is_metacopy = [](const auto& xattr) { return xattr.first == kMetacopyXattr; };
    if (std::ranges::any_of(*file.links.front()->xattrs, is_metacopy)) {
      set_content(file, Digest());
    } else {
      set_content(file, options_.read_content(file.path, file.status));
    }
  }

  static void set_content(const RegularFile& file, const Digest& content) {
    // An inode whose other hard links are all outside the scan counts as an ordinary file.
    const bool is_hard_linked = file.links.size() > 1;
    for (FileInfo* info : file.links) {
      info->content = content;
      if (is_hard_linked) info->link_group = file.link_group;
    }
  }

  const ScanOptions& options_;
  bool is_emulated_;
  XattrReader xattr_reader_;
  std::vector<RegularFile> unread_files_;
  // Positions in unread_files_, for inodes that have several hard links. Valid only during the walk.
  std::map<InodeId, size_t> position_of_inode_;
};

}  // namespace

image::NodePtr scan(const fs::path& path, const ScanOptions& options) {
  return DirectoryScanner(options).run(path);
}

image::NodePtr scan_directory(const fs::path& directory, ContentStore& contents) {
  const auto add_content = [&](const fs::path& path, const struct stat& status) {
    FileReader reader(Fd::open(path, O_RDONLY | O_NOFOLLOW));
    return contents.add(reader, status.st_size);
  };
  // The salt is hashed into FileInfo::link_group, the number that all hard links to one file share.
  // Those numbers are stored, so the text "folder" must not change.
  return scan(fs::canonical(directory), {.salt = Digest::of("folder"), .read_content = add_content});
}

image::NodePtr peek(const fs::path& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG) return nullptr;
    throw os_error("examine " + path.string());
  }

  std::optional<FileInfo> info = file_info_of(path, status);
  if (!info) return nullptr;
  return image::make_node(std::move(*info));
}

}  // namespace slipway::store
