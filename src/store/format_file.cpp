// Creates, checks and restores the file that marks a directory as a store, Slipway's data directory.

#include "store/format_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace slipway::store {
namespace {

constexpr std::string_view kStoreFormat = "slipway store 1";

constexpr std::string_view kTopLevelNames[] = {kFormatFile, "blobs", "holders", "jobs", "local", "tags"};
// Another program's directory may have those names by chance, but hardly one of these paths as well.
constexpr const char* kTelltalePaths[] = {"blobs/sha256", "local/gc.lock", "local/index.db",
                                          "local/objects/.slipway-objects"};

// A new store may be the root of a file system, or have the temporary file of a process that is creating it.
bool is_allowed_in_new_store(const std::string& name) {
  return name == "lost+found" || name.starts_with(".slipway-");
}

bool is_allowed_in_used_store(const std::string& name) {
  return is_allowed_in_new_store(name) || std::ranges::count(kTopLevelNames, name) > 0;
}

// The format file is the store's oldest file, so a cleaner that goes by age deletes that file first.
bool has_layout_of_store(const fs::path& root, const std::vector<std::string>& names) {
  const auto exists = [&](const char* path) { return fs::exists(root / path); };
  return std::ranges::all_of(names, is_allowed_in_used_store) && std::ranges::any_of(kTelltalePaths, exists);
}

// A file whose data was never written reads as zeros.
bool is_truncated_format(std::string_view format) {
  return kStoreFormat.starts_with(format.substr(0, format.find('\0')));
}

void write_format_file(const fs::path& root) {
  write_file_atomically(root / kFormatFile, std::string(kStoreFormat) + "\n", 0600);
}

}  // namespace

void require_store_format(const fs::path& root) {
  // The directory is listed first. Another process may be creating the store, and writes the format file
  // before all else. So if the listing has any file of a new store, the test below finds the format file.
  const std::vector<std::string> names = list_directory(Fd::open(root, O_RDONLY | O_DIRECTORY));
  if (!fs::exists(root / kFormatFile)) {
    if (!std::ranges::all_of(names, is_allowed_in_new_store) && !has_layout_of_store(root, names)) {
      throw Error(Fault::Input, root.string() + " holds other files, and is not a Slipway store")
          .remedy("set SLIPWAY_STORE to a new or empty directory");
    }
    write_format_file(root);
    return;
  }

  const std::string format(trim(read_file(root / kFormatFile)));
  if (format == kStoreFormat) return;
  if (!is_truncated_format(format) || !has_layout_of_store(root, names)) {
    throw Error(Fault::Host, fmt::format("the store {} has the format {}, and this version knows {}",
                                         root.string(), quote(format), quote(kStoreFormat)))
        .remedy("use a newer Slipway, or set SLIPWAY_STORE to another directory");
  }
  write_format_file(root);
}

}  // namespace slipway::store
