// Finds the hard links among scanned files, and takes each inode's digest from a cache or from its bytes.

#include "store/scan_content.hpp"

#include <algorithm>
#include <span>
#include <tuple>

#include "base/parallel.hpp"
#include "store/xattrs.hpp"

namespace slipway::store {
namespace {

// The names of one inode, in the order of the walk.
using Links = std::span<const ScannedRegularFile>;

// A bind mount can show a file twice, although the file has a single link.
bool are_hard_links(const struct stat& left, const struct stat& right) {
  return left.st_dev == right.st_dev && left.st_ino == right.st_ino && left.st_nlink > 1 &&
         right.st_nlink > 1;
}

void set_content(Links links, const Digest& content, const ScanOptions& options) {
  // An inode whose other hard links are all outside the scan counts as an ordinary file.
  uint64_t link_group = 0;
  if (links.size() > 1) {
    const std::string& first_path = links.front().file.relative;
    link_group = KeyHasher("link group").add("salt", options.salt).add("path", first_path).finish().prefix();
  }
  for (const ScannedRegularFile& link : links) {
    link.file.node->info.content = content;
    link.file.node->info.link_group = link_group;
  }
}

std::vector<Links> group_by_inode(std::vector<ScannedRegularFile>& files) {
  std::ranges::sort(files, {}, [](const ScannedRegularFile& regular) {
    return std::tuple(regular.status.st_dev, regular.status.st_ino, regular.file.position);
  });

  std::vector<Links> inodes;
  for (const ScannedRegularFile& file : files) {
    if (!inodes.empty() && are_hard_links(inodes.back().front().status, file.status)) {
      inodes.back() = Links(inodes.back().data(), inodes.back().size() + 1);
    } else {
      inodes.emplace_back(&file, 1);
    }
  }
  return inodes;
}

// Returns the inodes whose digests are not cached.
std::vector<Links> use_cached_digests(std::span<const Links> inodes, const ScanOptions& options) {
  if (!options.find_cached_digests || inodes.empty()) return {inodes.begin(), inodes.end()};

  std::vector<struct stat> statuses;
  for (const Links links : inodes) statuses.push_back(links.front().status);
  const std::vector<std::optional<Digest>> digests = options.find_cached_digests(statuses);

  std::vector<Links> uncached;
  for (size_t i = 0; i < inodes.size(); ++i) {
    if (digests[i]) {
      set_content(inodes[i], *digests[i], options);
    } else {
      uncached.push_back(inodes[i]);
    }
  }
  return uncached;
}

void read_inode(const fs::path& start, Links links, const ScanOptions& options) {
  const auto& [file, status] = links.front();
  // A metacopy file has no data of its own. read_upper_directory() takes the digest from the lower file.
  const auto is_metacopy = [](const auto& xattr) { return xattr.first == kMetacopyXattr; };
  if (std::ranges::any_of(*file.node->info.xattrs, is_metacopy)) {
    set_content(links, Digest(), options);
  } else {
    set_content(links, options.read_content(scanned_path(start, file.relative), status), options);
  }
}

}  // namespace

fs::path scanned_path(const fs::path& start, const std::string& relative) {
  if (relative.empty()) return start;
  return start / relative;
}

void read_scanned_content(const fs::path& start, std::vector<ScannedRegularFile> files,
                          const ScanOptions& options, ScanThreads threads) {
  const std::vector<Links> inodes = group_by_inode(files);
  std::vector<Links> unread;
  for (size_t begin = 0; begin < inodes.size(); begin += kFilesPerScanBatch) {
    const size_t count = std::min(kFilesPerScanBatch, inodes.size() - begin);
    std::ranges::copy(use_cached_digests(std::span(inodes).subspan(begin, count), options),
                      std::back_inserter(unread));
  }

  if (threads == ScanThreads::One) {
    for (const Links links : unread) read_inode(start, links, options);
    return;
  }
  // The largest files go first, so that no thread is left alone with a large file at the end.
  std::ranges::stable_sort(unread, std::greater(), [](Links links) { return links.front().status.st_size; });
  parallel_for(unread.size(), [&](size_t i) { read_inode(start, unread[i], options); });
}

}  // namespace slipway::store
