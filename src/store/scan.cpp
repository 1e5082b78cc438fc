#include "store/scan.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "store/marked_files.hpp"

namespace slipway::store {
namespace {

using image::FileInfo;
using image::FileType;
using image::Node;

std::optional<FileInfo> describe(const fs::path& path, const struct stat& status) {
  FileInfo info{
      .mode = static_cast<uint16_t>(status.st_mode & 07777),
      .uid = status.st_uid,
      .gid = status.st_gid,
      .mtime = std::clamp<int64_t>(status.st_mtim.tv_sec, 0, 9'000'000'000) * kNanosecondsPerSecond +
               status.st_mtim.tv_nsec};
  switch (status.st_mode & S_IFMT) {
    case S_IFDIR: break;
    case S_IFREG:
      info.type = FileType::Regular;
      info.size = status.st_size;
      break;
    case S_IFLNK:
      info.type = FileType::Symlink;
      info.target = fs::read_symlink(path);
      break;
    case S_IFCHR:
    case S_IFBLK:
      info.type = S_ISCHR(status.st_mode) ? FileType::CharDevice : FileType::BlockDevice;
      info.device = status.st_rdev;
      break;
    case S_IFIFO: info.type = FileType::Fifo; break;
    default: return std::nullopt;
  }
  return info;
}

bool keeps_xattr(const std::string& name, ScanOf of) {
  // Those of a context tell of the host, such as where a file was downloaded from. BuildKit ships none
  // either.
  if (of == ScanOf::Context) return false;
  if (name.starts_with(kOverlayXattrs)) return of == ScanOf::UpperDirectory;
  if (name.starts_with("user.overlay.")) return false;
  // Labels of a security module and the access lists of a network file system belong to the host.
  return name.starts_with("user.") || name == "security.capability" ||
         name.starts_with("system.posix_acl_") || name.starts_with("trusted.");
}

class Scanner {
 public:
  explicit Scanner(const ScanRules& rules) : rules_(rules) {}

  image::NodePtr run(const fs::path& start) {
    image::NodePtr root = visit(start, "", 0);
    if (rules_.recall) recall();
    // The largest first, so that no thread is left alone with one at the end.
    std::ranges::stable_sort(files_, std::greater(), [](const File& file) { return file.status.st_size; });
    parallel_for(files_.size(), [&](size_t i) { take(files_[i]); });
    return root;
  }

 private:
  struct File {
    std::string path;
    struct stat status;
    uint64_t group;
    std::vector<FileInfo*> names;
  };

  std::shared_ptr<Node> visit(const fs::path& path, const std::string& relative, size_t depth) {
    if (depth > image::kDeepestPath) {
      throw Error(Fault::Input, fmt::format("{} passes the limit of {} nested directories", quote(relative),
                                            image::kDeepestPath));
    }
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) {
      if (errno != ENAMETOOLONG) throw os_error("examine " + path.string());
      throw Error(Fault::Input, "the path " + quote(relative) + " passes the kernel's limit on length")
          .remedy("remove it in the step that makes it, or give it a shorter name");
    }
    // No layer can hold a socket, but one may have taken the place of a file.
    if (rules_.of == ScanOf::UpperDirectory && S_ISSOCK(status.st_mode)) status = {.st_mode = S_IFCHR};
    if (is_marked_) read_marks(*rules_.owners, path, status);
    const Visit verdict =
        rules_.filter && depth > 0 ? rules_.filter(relative, S_ISDIR(status.st_mode)) : Visit::Take;
    std::optional<FileInfo> info = verdict == Visit::Skip ? std::nullopt : describe(path, status);
    if (!info) return nullptr;
    auto node = std::make_shared<Node>(Node{std::move(*info), {}});
    if (rules_.of == ScanOf::Context) node->info.uid = node->info.gid = 0;
    read_xattrs(path, node->info);
    if (node->is_directory()) {
      throw_if_interrupted();
      const auto names = list_directory(Fd::open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
      for (const auto& name : names) {
        if (auto child = visit(path / name, depth == 0 ? name : relative + "/" + name, depth + 1)) {
          node->children.emplace_hint(node->children.end(), name, std::move(child));
        }
      }
    }
    if (verdict == Visit::Search && node->children.empty()) return nullptr;
    if (S_ISREG(status.st_mode)) note_file(path, relative, status, node->info);
    return node;
  }

  void read_xattrs(const fs::path& path, FileInfo& info) {
    // Asked for the size first, since the kernel allocates whatever buffer it is offered.
    if (::llistxattr(path.c_str(), nullptr, 0) <= 0) return;
    const ssize_t size = ::llistxattr(path.c_str(), buffer_.data(), buffer_.size());
    if (size < 0) throw os_error("list the xattrs of " + path.string());
    for (const auto& name : split({buffer_.data(), static_cast<size_t>(size)}, '\0')) {
      const std::string meant = is_marked_ ? name_in_image(name) : name;
      if (!keeps_xattr(meant, rules_.of)) continue;
      const ssize_t length = ::lgetxattr(path.c_str(), name.c_str(), buffer_.data(), buffer_.size());
      if (length < 0) throw os_error("read the xattrs of " + path.string());
      const std::string value(buffer_.data(), length);
      // What a step has set wins over what was stashed.
      const auto twin = std::ranges::find(info.xattrs, meant, [](const auto& xattr) { return xattr.first; });
      if (twin != info.xattrs.end() && meant != name) continue;
      if (twin != info.xattrs.end()) info.xattrs.erase(twin);
      info.xattrs.emplace_back(meant, is_marked_ ? value_in_image(meant, value) : value);
    }
    std::ranges::sort(info.xattrs);
  }

  void note_file(const fs::path& path, const std::string& relative, const struct stat& status,
                 FileInfo& info) {
    uint64_t group = 0;
    if (status.st_nlink > 1) {
      const auto [known, is_new] = linked_.try_emplace({status.st_dev, status.st_ino}, files_.size());
      if (!is_new) return files_[known->second].names.push_back(&info);
      group = KeyHasher("link group").add("salt", rules_.salt).add("path", relative).finish().prefix();
    }
    files_.push_back({path, status, group, {&info}});
  }

  void take(const File& file) const {
    const bool hollow = std::ranges::any_of(
        file.names[0]->xattrs, [](const auto& xattr) { return xattr.first == "trusted.overlay.metacopy"; });
    assign(file, hollow ? Digest() : rules_.take(file.path, file.status));
  }

  void recall() {
    constexpr size_t kBatch = 512;
    std::vector<File> unknown;
    for (size_t first = 0; first < files_.size(); first += kBatch) {
      std::vector<struct stat> batch;
      for (size_t i = first; i < std::min(first + kBatch, files_.size()); ++i)
        batch.push_back(files_[i].status);
      size_t i = first;
      for (const std::optional<Digest>& content : rules_.recall(batch)) {
        if (content) assign(files_[i], *content);
        if (!content) unknown.push_back(std::move(files_[i]));
        ++i;
      }
    }
    files_ = std::move(unknown);
  }

  static void assign(const File& file, const Digest& content) {
    for (FileInfo* info : file.names) {
      info->content = content;
      if (file.names.size() > 1) info->link_group = file.group;
    }
  }

  const ScanRules& rules_;
  bool is_marked_ = rules_.owners != nullptr && !is_real_root();
  std::vector<File> files_;
  std::map<std::pair<dev_t, ino_t>, size_t> linked_;
  std::vector<char> buffer_ = std::vector<char>(64 * kKiB);  // the kernel's limit for a list and for a value
};

}  // namespace

image::NodePtr scan(const fs::path& path, const ScanRules& rules) { return Scanner(rules).run(path); }

image::NodePtr scan_directory(const fs::path& directory, ContentStore& contents) {
  const auto take = [&](const fs::path& path, const struct stat& status) {
    FileReader reader(Fd::open(path, O_RDONLY | O_NOFOLLOW));
    return contents.add(reader, status.st_size);
  };
  return scan(fs::canonical(directory), {.salt = Digest::of("folder"), .take = take});
}

image::NodePtr peek(const fs::path& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG) return nullptr;
    throw os_error("examine " + path.string());
  }
  std::optional<FileInfo> info = describe(path, status);
  return info ? image::make_node(std::move(*info)) : nullptr;
}

}  // namespace slipway::store
