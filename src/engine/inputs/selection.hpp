#pragma once

// Finds the files that a COPY, an ADD or a mount reads from a source: a context, an image or a stage.

#include <functional>
#include <string>
#include <vector>

#include "engine/inputs/file_request.hpp"
#include "engine/inputs/file_source.hpp"

namespace slipway::engine {

// A file or directory that a request matched.
struct SelectedFile {
  std::string name;     // the last component of the matched path; empty for the source's root
  image::NodePtr node;  // if the matched path is a symlink, this node is the symlink's target
};

// Files that a step reads. A cached step needs only their digest, so the files are loaded on demand.
struct StepInput {
  Digest digest;
  std::function<std::vector<SelectedFile>()> load;
  std::string subject;     // names the input in messages, such as `"src" of the context`
  bool is_loaded = false;  // load() costs nothing, so a cache miss can name the changed files
  std::string commit;      // set for a git checkout that this host has resolved
};

// Returns the matches, sorted by path. A pattern with wildcards may match nothing.
// A path without wildcards that does not exist is an error of the step.
// With FileRequest::parents, the result is always one directory that holds all matches.
std::vector<SelectedFile> select(FileSource& source, const FileRequest& request);

// A digest of the selected names and of everything in the selected trees, apart from file times.
Digest digest_of(const std::vector<SelectedFile>& selection);

}  // namespace slipway::engine
