#pragma once

// Read access to a project's source files, whether they are in a directory, an archive or a git commit.
// Making a lock file needs only a few small files, such as pyproject.toml, so no source is unpacked to disk.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "stack/python/requirements.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

using PathTest = std::function<bool(const std::string& path)>;

// All paths are relative to the top directory of the source.
struct SourceFiles {
  // Whether `test` is known to hold for every path, which may include directories. Stops at the first path
  // that fails. The result is also false if the source is too large to list.
  std::function<bool(const PathTest& test)> every_path;
  ReadFile read;
  // Announces that these files will be read. A remote source or a tar archive then gets them together.
  std::function<void(const Strings& paths)> prefetch = [](const Strings& /*paths*/) {};
};

SourceFiles files_of_list(Strings paths, ReadFile read);

// The contents of hidden directories are not listed.
SourceFiles files_of_directory(const fs::path& directory);

// Opens a tar or zip archive, which must outlive the result. If the archive has a single top directory,
// the paths start inside that directory.
SourceFiles files_of_archive(const fs::path& archive);

// A file in an archive is read into memory whole. A larger file than this is an input error.
constexpr uint64_t kLargestSourceFile = 64 * kMiB;
// Throws that error if `size` exceeds the limit.
void refuse_oversized_source_file(const std::string& path, uint64_t size);

// Wraps `files`, so that read() returns each file as the patches leave it, and the files that the patches
// create are listed. Patches that are commits, and patch files that are missing, are skipped.
SourceFiles with_patches(SourceFiles files, const std::vector<Patch>& patches,
                         const fs::path& stack_directory);

// Reads a patch, and removes the byte order mark and the CRLF line endings that an editor may have added.
// A patch in UTF-16 is an input error.
std::string read_patch_file(const fs::path& path);

// The error for a patch file that does not exist.
Error no_such_patch(const Patch& patch);

}  // namespace slipway::stack
