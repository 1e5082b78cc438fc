#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/inputs/file_source.hpp"
#include "plan/graph.hpp"

namespace slipway::engine {

// What a step asks of a source.
struct FileRequest {
  std::string pattern;
  bool wildcards = true;
  bool parents = false;  // keep the directories on the way, from the root or from a "/./" in the pattern
  std::vector<std::string> excludes;
};

FileRequest request_of(const plan::Copy& copy, const plan::PathInput& path);
// For a mount, and for a stage that starts from a context.
inline FileRequest request_of(const RootPath& path) { return {.pattern = path.str(), .wildcards = false}; }
// Equal for equal requests of the same source.
Digest digest_of(std::string_view source, const FileRequest& request);
Digest digest_of(const plan::UrlInput& url);
Digest digest_of(const plan::GitInput& git);

// A file or directory that a request matched. A link in its place has been followed.
struct SelectedFile {
  std::string name;  // the last part of its path as it was asked for
  image::NodePtr node;
};

// Files that a step takes from a source. They are loaded only if needed, since their digest is often known
// without them.
struct StepInput {
  Digest digest;
  std::function<std::vector<SelectedFile>()> load;
  std::string subject;     // for people, such as "src of the context"
  bool is_loaded = false;  // loading costs nothing
};

// A pattern with wildcards may match nothing; a plain path that does not exist is an error.
std::vector<SelectedFile> select(FileSource& source, const FileRequest& request);

// Of names and all that is in the trees apart from times.
Digest digest_of(const std::vector<SelectedFile>& selection);

}  // namespace slipway::engine
