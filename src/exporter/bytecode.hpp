#pragma once

// Keeps Python's bytecode files (.pyc) in step with their sources when an export changes the times of files.
//
// A .pyc file records the mtime of its source, and Python ignores the file if the source has another mtime.
// An export must keep a current .pyc file current. Above all, a stale file must stay stale, or Python would
// run the old code.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "image/tree.hpp"
#include "store/contents.hpp"

namespace slipway::exporter {

// For the path of a .pyc file, returns the path of its .py source. Any other path is returned unchanged.
std::string python_source_path(const std::string& path);

// A .pyc file whose source is in the same tree.
struct Bytecode {
  RootPath path;
  image::NodePtr file;
  RootPath source_path;  // with symlinks resolved
  image::NodePtr source;
};

// Returns nullopt unless `path` is a .pyc file whose source is a regular file.
std::optional<Bytecode> find_bytecode(const image::NodePtr& tree, const RootPath& path);
std::vector<Bytecode> find_all_bytecode(const image::NodePtr& tree);

// Returns the .pyc file as it must be if its source gets the mtime `new_source_mtime`, in nanoseconds.
// Returns bytecode.file if nothing has to change. Otherwise the new content is added to `contents`.
image::NodePtr redate_bytecode(const Bytecode& bytecode, int64_t new_source_mtime,
                               store::ContentStore& contents);

}  // namespace slipway::exporter
