// Computes the digests that identify what a step asks for: a path or pattern, a URL or a git repository.
//
// These digests name records in local and shared caches, so the strings given to KeyHasher and their order
// must not change.

#include "engine/inputs/file_request.hpp"

namespace slipway::engine {

FileRequest request_of(const plan::Copy& copy, const plan::PathInput& path) {
  return {.pattern = path.pattern, .parents = copy.parents, .excludes = copy.excludes};
}

FileRequest request_of(const RootPath& path) { return {.pattern = path.str(), .wildcards = false}; }

Digest digest_of(std::string_view source, const FileRequest& request) {
  KeyHasher hash("request");
  hash.add("source", source);
  hash.add("pattern", request.pattern);
  hash.add_all("excludes", request.excludes);
  hash.add("wildcards", uint64_t{request.wildcards});
  hash.add("parents", uint64_t{request.parents});
  return hash.finish();
}

Digest digest_of(const plan::UrlInput& url) {
  KeyHasher hash("url");
  hash.add("url", url.url);
  hash.add("checksum", url.checksum.value_or(Digest()));
  return hash.finish();
}

Digest digest_of(const plan::GitInput& git) {
  KeyHasher hash("git");
  hash.add_all("place", {git.remote, git.ref, git.directory, git.commit});
  hash.add("git folder", uint64_t{git.keep_git_dir});
  hash.add("submodules", uint64_t{git.submodules});
  return hash.finish();
}

}  // namespace slipway::engine
