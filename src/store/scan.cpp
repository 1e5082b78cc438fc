// Scans a directory on the disk into a file tree in memory.
//
// The calling thread lists the directories and builds the tree, with a blank node for each file. Meanwhile
// all cores examine and read those files, a batch at a time, and fill in the nodes. Two kinds of file are
// read only after the walk: large files, which are best read largest first, and files with several hard
// links, which are read only once.

#include "store/scan.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>
#include <memory>
#include <mutex>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "store/rootless_files.hpp"
#include "store/scan_content.hpp"
#include "store/xattr_reader.hpp"

namespace slipway::store {
namespace {

using image::FileInfo;
using image::FileType;
using image::Node;

// A later time would come close to overflowing 64 bits of nanoseconds.
constexpr int64_t kLatestMtimeSeconds = 9'000'000'000;
// The walk waits while this many batches are unfinished. The limit bounds the memory. With a lower limit, all
// threads would wait whenever one thread writes to the index.
constexpr size_t kMostUnfinishedBatches = 256;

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
  // Whether the types in a directory's listing are used, which spares the walk a stat() for each file.
  enum class ListedTypes { Trusted, Ignored };

  DirectoryScanner(const fs::path& start, const ScanOptions& options, ListedTypes listed_types)
      : start_(start),
        options_(options),
        listed_types_(listed_types),
        is_emulated_(options.owners != nullptr && !is_real_root()),
        walk_xattr_reader_(make_xattr_reader()) {}

  // Returns nullopt if an entry that the walk took for a file has turned out to be a directory or a socket.
  std::optional<image::NodePtr> run() {
    image::NodePtr root = walk_entry("", 0, DT_UNKNOWN);
    examine_batch(next_batch_);
    while (!unfinished_batches_.empty()) finish_oldest_batch();
    if (has_met_wrong_type_) return std::nullopt;

    read_scanned_content(start_, std::move(postponed_files_), options_, ScanThreads::All);
    return root;
  }

 private:
  using File = ScannedFile;

  XattrReader make_xattr_reader() const {
    return {options_.kind, is_emulated_ ? XattrReader::Names::Emulated : XattrReader::Names::Literal};
  }

  fs::path path_of(const std::string& relative) const { return scanned_path(start_, relative); }

  // The walk, on the calling thread.

  // Returns null if the entry is left out of the tree.
  std::shared_ptr<Node> walk_entry(std::string relative, size_t depth, unsigned char type) {
    if (depth > image::kMaxPathDepth) {
      throw Error(Fault::Input, fmt::format("{} exceeds the limit of {} nested directories", quote(relative),
                                            image::kMaxPathDepth));
    }
    struct stat status {};
    const bool is_listed_as_file = type != DT_UNKNOWN && type != DT_DIR && type != DT_SOCK;
    if (!is_listed_as_file || listed_types_ == ListedTypes::Ignored)
      status = read_status(path_of(relative), relative);
    if (S_ISSOCK(status.st_mode)) return nullptr;

    Visit decision = Visit::Include;
    if (options_.filter && depth > 0) decision = options_.filter(relative, S_ISDIR(status.st_mode));
    if (decision == Visit::Skip) return nullptr;

    auto node = std::make_shared<Node>();
    if (S_ISDIR(status.st_mode)) walk_directory(relative, depth, status, *node);
    if (decision == Visit::Descend && node->children.empty()) return nullptr;
    if (!S_ISDIR(status.st_mode)) add_to_batch(std::move(relative), node);
    return node;
  }

  void walk_directory(const std::string& relative, size_t depth, const struct stat& status, Node& directory) {
    throw_if_interrupted();
    const fs::path path = path_of(relative);
    directory.info = describe(path, status, walk_xattr_reader_).value();

    std::vector<ListedEntry> entries = list_entries(Fd::open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
    std::ranges::sort(entries, {}, &ListedEntry::name);
    const std::string prefix = depth == 0 ? "" : relative + "/";
    for (const ListedEntry& entry : entries) {
      std::shared_ptr<Node> child = walk_entry(prefix + entry.name, depth + 1, entry.type);
      if (child) directory.children.emplace(entry.name, std::move(child));
    }
    directory.children.shrink_to_fit();
  }

  void add_to_batch(std::string relative, std::shared_ptr<Node> node) {
    next_batch_.push_back(
        {.relative = std::move(relative), .position = file_count_, .node = std::move(node)});
    ++file_count_;
    if (next_batch_.size() < kFilesPerScanBatch) return;

    if (unfinished_batches_.size() == kMostUnfinishedBatches) finish_oldest_batch();
    if (!threads_) threads_.emplace();
    auto task = [this, batch = std::exchange(next_batch_, {}), stop_source = StopScope::current()] {
      const StopScope stop_scope(stop_source);
      examine_batch(batch);
    };
    unfinished_batches_.push_back(threads_->submit(std::move(task)));
  }

  void finish_oldest_batch() {
    unfinished_batches_.front().get();
    unfinished_batches_.pop_front();
  }

  // Examining files, on any thread.

  void examine_batch(const std::vector<File>& batch) {
    throw_if_interrupted();
    XattrReader xattr_reader = make_xattr_reader();
    std::vector<ScannedRegularFile> small_files;
    small_files.reserve(batch.size());
    for (const File& file : batch) {
      const fs::path path = path_of(file.relative);
      const struct stat status = read_status(path, file.relative);
      std::optional<FileInfo> info = describe(path, status, xattr_reader);
      if (!info || info->type == FileType::Directory) {
        has_met_wrong_type_ = true;
        return;
      }
      file.node->info = std::move(*info);
      if (!S_ISREG(status.st_mode)) continue;

      if (status.st_nlink > 1 || file.node->info.size >= ContentStore::kLargeSize) {
        const std::lock_guard lock(mutex_);
        postponed_files_.push_back({.file = file, .status = status});
      } else {
        small_files.push_back({.file = file, .status = status});
      }
    }
    read_scanned_content(start_, std::move(small_files), options_, ScanThreads::One);
  }

  // Returns nullopt for a socket.
  std::optional<FileInfo> describe(const fs::path& path, const struct stat& status,
                                   XattrReader& xattr_reader) const {
    std::optional<FileInfo> info = file_info_of(path, status);
    if (!info) return std::nullopt;
    if (options_.kind == ScanKind::Context) {
      info->uid = 0;
      info->gid = 0;
    }
    xattr_reader.read(path, *info);
    return info;
  }

  struct stat read_status(const fs::path& path, const std::string& relative) {
    struct stat status = read_status_on_disk(path, relative);
    if (!is_emulated_) return status;

    // The emulation may change a file's mode on the disk. No thread must see that change half done, through
    // another hard link.
    std::unique_lock lock(mutex_, std::defer_lock);
    if (S_ISREG(status.st_mode) && status.st_nlink > 1) {
      lock.lock();
      status = read_status_on_disk(path, relative);
    }
    apply_emulated_status(*options_.owners, path, status);
    return status;
  }

  struct stat read_status_on_disk(const fs::path& path, const std::string& relative) const {
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) {
      if (errno != ENAMETOOLONG) throw os_error("examine " + path.string());
      throw Error(Fault::Input, "the path " + quote(relative) + " exceeds the kernel's limit on length")
          .remedy("remove the file in the step that creates it, or give the file a shorter path");
    }

    // No layer can hold a socket, but a step may have replaced a lower file with a socket.
    // So the socket is read as a whiteout, which is a character device 0:0.
    if (options_.kind == ScanKind::UpperDirectory && S_ISSOCK(status.st_mode)) status = {.st_mode = S_IFCHR};
    return status;
  }

  const fs::path& start_;
  const ScanOptions& options_;
  ListedTypes listed_types_;
  bool is_emulated_;

  // Only the walk uses these members.
  XattrReader walk_xattr_reader_;
  size_t file_count_ = 0;
  std::vector<File> next_batch_;
  std::deque<std::future<void>> unfinished_batches_;

  std::atomic<bool> has_met_wrong_type_ = false;
  std::mutex mutex_;
  std::vector<ScannedRegularFile> postponed_files_;  // guarded by `mutex_` until all batches have finished

  // A tree with less than one batch starts no thread. Declared last, so that the threads end first.
  std::optional<ThreadPool> threads_;
};

}  // namespace

image::NodePtr scan(const fs::path& path, const ScanOptions& options) {
  // A listing gives a wrong type if, for example, a socket is mounted over a file.
  using ListedTypes = DirectoryScanner::ListedTypes;
  for (const ListedTypes listed_types : {ListedTypes::Trusted, ListedTypes::Ignored}) {
    if (std::optional<image::NodePtr> tree = DirectoryScanner(path, options, listed_types).run())
      return *tree;
  }
  throw Error(Fault::Input, "the files in " + quote(path.string()) + " keep changing while they are read")
      .remedy("build again when nothing writes to the directory");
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
