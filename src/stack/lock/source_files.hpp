#pragma once

#include "stack/python/requirements.hpp"

namespace slipway::stack {

// A look into a component's source, wherever that is. Paths start at its top.
struct SourceFiles {
  Words paths;
  ReadFile read;
};

SourceFiles files_of_directory(const fs::path& directory);
// Of a tar or zip archive, less a single top directory. Only small files can be read.
SourceFiles files_of_archive(const fs::path& archive);

// A patch without what an editor may have added: a byte order mark, and CRLF. UTF-16 is an input error.
std::string read_patch_file(const fs::path& path);
Error no_such_patch(const Patch& patch);

// Reads files as the patches leave them, apart from patches that are commits. `directory` is the stack's.
SourceFiles patched(SourceFiles files, const std::vector<Patch>& patches, const fs::path& directory);

}  // namespace slipway::stack
