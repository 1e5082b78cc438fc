// Reads ld.so.conf and ld.so.cache.

#include "audit/readers/loader_files.hpp"

#include <fnmatch.h>

#include "audit/lines.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// How deeply "include" lines of ld.so.conf may nest. The limit ends include loops.
constexpr int kMaxIncludeDepth = 2;

// Only the last component of `pattern` may contain wildcards.
std::vector<RootPath> files_matching(const Inventory& inventory, const RootPath& pattern) {
  std::vector<RootPath> files;
  const image::NodePtr directory = inventory.find(pattern.parent());
  if (!directory) return files;
  for (const auto& [name, child] : directory->children) {
    if (::fnmatch(pattern.name().c_str(), name.c_str(), 0) == 0) files.push_back(pattern.parent() / name);
  }
  return files;
}

// Each line is a directory or "include PATTERN". A comment starts with "#".
void read_ld_so_conf_file(const Inventory& inventory, const RootPath& file, int include_depth,
                          std::vector<RootPath>& directories) {
  for (const std::string& line : split(inventory.text_of(file), '\n')) {
    const std::string without_comment = cut(line, '#').before;
    std::string_view entry = trim(without_comment);
    if (has_nul_byte(entry)) continue;

    if (entry.starts_with('/')) {
      directories.emplace_back(entry);
    } else if (include_depth < kMaxIncludeDepth && consume_prefix(entry, "include")) {
      for (const RootPath& included : files_matching(inventory, file.parent().resolve(trim(entry)))) {
        read_ld_so_conf_file(inventory, included, include_depth + 1, directories);
      }
    }
  }
}

}  // namespace

std::vector<RootPath> read_ld_so_conf(const Inventory& inventory) {
  std::vector<RootPath> directories;
  read_ld_so_conf_file(inventory, RootPath("/etc/ld.so.conf"), 0, directories);
  return directories;
}

// ld.so.cache holds each library's path as a NUL-terminated string, so its format need not be parsed.
bool cache_lists_library(std::string_view cache, const std::string& name) {
  return cache.find("/" + name + '\0') != std::string_view::npos;
}

}  // namespace slipway::audit
