#pragma once

#include "base/files.hpp"
#include "stack/lock/source_files.hpp"

namespace slipway::stack {

bool is_zip_archive(const fs::path& file);
// Less a single top directory. The archive must outlive the result.
SourceFiles files_of_zip(const fs::path& archive);

}  // namespace slipway::stack
