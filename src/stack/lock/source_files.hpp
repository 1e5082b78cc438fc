#pragma once

// Read access to a project's source files, whether they are in a directory, an archive or a git commit.
// Making a lock file needs only a few small files, such as pyproject.toml, so no source is unpacked to disk.

#include <string>
#include <vector>

#include "stack/python/requirements.hpp"
#include "stack/stack.hpp"

namespace slipway::stack {

// All paths are relative to the top directory of the source.
struct SourceFiles {
  Strings paths;  // may include directories
  ReadFile read;
};

// `paths` omits the contents of hidden directories, and is incomplete for a very large tree.
SourceFiles files_of_directory(const fs::path& directory);

// Opens a tar or zip archive, which must outlive the result. If the archive has a single top directory,
// the paths start inside that directory. A large file reads as empty or truncated.
SourceFiles files_of_archive(const fs::path& archive);

// Wraps `files`, so that read() returns each file as the patches leave it. `paths` does not change.
// Patches that are commits, and patch files that are missing, are skipped.
SourceFiles with_patches(SourceFiles files, const std::vector<Patch>& patches,
                         const fs::path& stack_directory);

// Reads a patch, and removes the byte order mark and the CRLF line endings that an editor may have added.
// A patch in UTF-16 is an input error.
std::string read_patch_file(const fs::path& path);

// The error for a patch file that does not exist.
Error no_such_patch(const Patch& patch);

}  // namespace slipway::stack
