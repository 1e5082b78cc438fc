#pragma once

// Lists and reads a project's source files in a zip archive, without unpacking the archive. Most code should
// call files_of_archive(), which accepts tar archives too.

#include "base/files.hpp"
#include "stack/lock/source_files.hpp"

namespace slipway::stack {

// Tests the file's first bytes, and not its name.
bool is_zip_archive(const fs::path& file);

// If the archive has a single top directory, the paths start inside that directory.
// Each read opens the archive again, so the archive must outlive the result.
SourceFiles files_of_zip(const fs::path& archive);

}  // namespace slipway::stack
