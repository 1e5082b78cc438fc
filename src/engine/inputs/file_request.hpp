#pragma once

// What a step asks for: a path or pattern in some source, a URL, or a git repository.
// The digests here identify a request, and say nothing about the files that the request yields.

#include <string>
#include <string_view>
#include <vector>

#include "base/digest.hpp"
#include "base/root_path.hpp"
#include "plan/graph.hpp"

namespace slipway::engine {

struct FileRequest {
  std::string pattern;
  // If false, "*", "?" and "[" in the pattern are ordinary characters.
  bool wildcards = true;
  // COPY --parents: keep the directories that lead to each match.
  // The kept directories start at the root, or after a "/./" in the pattern.
  bool parents = false;
  // COPY --exclude: patterns for paths inside each matched directory.
  std::vector<std::string> excludes;
};

// The request for one source path of a COPY or ADD.
FileRequest request_of(const plan::Copy& copy, const plan::PathInput& path);
// The request for exactly one path: the source of a mount, or the root of a context that a stage starts from.
FileRequest request_of(const RootPath& path);

// Equal requests have equal digests. `source` is any text that identifies the context, or the files of the
// stage or image, that the request reads.
Digest digest_of(std::string_view source, const FileRequest& request);
Digest digest_of(const plan::UrlInput& url);
Digest digest_of(const plan::GitInput& git);

}  // namespace slipway::engine
