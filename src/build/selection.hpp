#pragma once

#include <functional>
#include <string>
#include <vector>

#include "build/file_source.hpp"
#include "plan/graph.hpp"

namespace slipway::build {

// What a step asks of a source.
struct Request {
  std::string pattern;
  bool wildcards = true;
  bool parents = false;  // keep the folders on the way, from the root or from a "/./" in the pattern
  std::vector<std::string> excludes;
};

Request request_of(const plan::Copy& copy, const plan::PathInput& path);
// For a mount, and for a stage that starts from a context.
inline Request request_of(const RootPath& path) { return {.pattern = path.str(), .wildcards = false}; }
// Equal for equal requests of the same source.
Digest digest_of(std::string_view source, const Request& request);
Digest digest_of(const plan::UrlInput& url);
Digest digest_of(const plan::GitInput& git);

// A file or folder that a request matched. A link in its place has been followed.
struct Selected {
  std::string name;  // the last part of its path as it was asked for
  image::NodePtr node;
};

// Files that a step takes from a source. They are loaded only if needed, since their digest is often known
// without them.
struct Taken {
  Digest digest;
  std::function<std::vector<Selected>()> load;
  std::string subject;   // for people, such as "src of the context"
  bool at_hand = false;  // loading costs nothing
};

// A pattern with wildcards may match nothing; a plain path that does not exist is an error.
std::vector<Selected> select(FileSource& source, const Request& request);

// Of names and all that is in the trees apart from times.
Digest digest_of(const std::vector<Selected>& selection);

}  // namespace slipway::build
