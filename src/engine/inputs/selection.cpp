#include "engine/inputs/selection.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "dockerfile/patterns.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::engine {
namespace {

using dockerfile::PathFilter;
using store::Visit;

RootPath follow(FileSource& source, const RootPath& path) {
  return image::resolve_links([&](const RootPath& at) { return source.peek(at); }, path,
                              image::LastLink::Follow);
}

Error not_found(FileSource& source, const RootPath& asked, const RootPath& resolved) {
  std::string cause = quote(asked.str()) + " is not found";
  if (asked != resolved) cause += " (it leads to " + quote(resolved.str()) + ")";
  if (const std::string why = source.why_hidden(resolved); !why.empty()) {
    return Error(Fault::Step, cause + ": " + why)
        .remedy("add the line !" + printable(resolved.relative()) + " there");
  }
  const image::NodePtr parent = source.peek(resolved.parent());
  const auto siblings =
      parent && parent->is_directory() ? source.names(resolved.parent()) : std::vector<std::string>();
  return Error(Fault::Step, cause)
      .remedy(suggest(
          resolved.name(), siblings,
          "paths start at the root of the context, or of the stage or image in from, and cannot leave it"));
}

RootPath follow_to_existing(FileSource& source, const RootPath& path) {
  RootPath resolved = follow(source, path);
  if (!source.peek(resolved)) throw not_found(source, path, resolved);
  return resolved;
}

// Links are followed up to the first wildcard, and not after it. The directory before that wildcard must
// exist.
std::vector<RootPath> expand(FileSource& source, const RootPath& pattern) {
  std::vector<RootPath> matches{RootPath()};
  bool literal = true;
  for (const auto& part : pattern.parts()) {
    if (literal && !dockerfile::has_wildcards(part)) {
      matches[0] = matches[0] / part;
      continue;
    }
    if (std::exchange(literal, false)) {
      matches[0] = follow_to_existing(source, matches[0]);
      if (!source.peek(matches[0])->is_directory()) throw not_found(source, pattern, matches[0] / part);
    }
    std::vector<RootPath> next;
    for (const RootPath& directory : matches) {
      if (const image::NodePtr node = source.peek(directory); !node || !node->is_directory()) continue;
      for (const auto& name : source.names(directory)) {
        if (dockerfile::match_name(part, name) && source.peek(directory / name))
          next.push_back(directory / name);
      }
    }
    matches = std::move(next);
  }
  return matches;
}

store::Filter excluding(const std::vector<std::string>& patterns) {
  if (patterns.empty()) return {};
  return [filter = PathFilter(patterns)](const std::string& path, bool is_directory) {
    if (!filter.excludes(path)) return Visit::Take;
    return is_directory && filter.may_include_below(path) ? Visit::Search : Visit::Skip;
  };
}

// The tree below the pivot, cut down to what the rest of the pattern matches.
SelectedFile select_with_parents(FileSource& source, const FileRequest& request) {
  const size_t pivot = request.pattern.find("/./");
  const RootPath asked(pivot == std::string::npos ? "" : request.pattern.substr(0, pivot));
  const RootPath wanted(pivot == std::string::npos ? request.pattern : request.pattern.substr(pivot + 2));
  const RootPath start = follow_to_existing(source, asked);
  if (const RootPath whole = start / wanted.str();
      !dockerfile::has_wildcards(wanted.str()) && !source.peek(whole)) {
    throw not_found(source, whole, whole);
  }
  // Everything is excluded, and then the pattern is taken back in.
  const store::Filter matching = excluding({"**", "!" + (wanted.is_root() ? "**" : wanted.relative())});
  const store::Filter allowed = excluding(request.excludes);
  return {start.name(), source.load(start, [&](const std::string& path, bool is_directory) {
            const Visit first = matching(path, is_directory);
            const Visit second = first == Visit::Skip || !allowed ? first : allowed(path, is_directory);
            return second == Visit::Take ? first : second;
          })};
}

}  // namespace

std::vector<SelectedFile> select(FileSource& source, const FileRequest& request) {
  if (request.parents) return {select_with_parents(source, request)};
  const RootPath pattern(request.pattern);
  const store::Filter filter = excluding(request.excludes);
  std::vector<SelectedFile> selection;
  for (const RootPath& match : request.wildcards ? expand(source, pattern) : std::vector{pattern}) {
    // As in BuildKit, patterns exclude only what is inside a source, never the source itself.
    selection.push_back({match.name(), source.load(follow_to_existing(source, match), filter)});
  }
  return selection;
}

FileRequest request_of(const plan::Copy& copy, const plan::PathInput& path) {
  return {.pattern = path.pattern, .parents = copy.parents, .excludes = copy.excludes};
}

Digest digest_of(std::string_view source, const FileRequest& request) {
  KeyHasher hash("request");
  hash.add("source", source).add("pattern", request.pattern).add_all("excludes", request.excludes);
  return hash.add("wildcards", request.wildcards ? 1 : 0).add("parents", request.parents ? 1 : 0).finish();
}

Digest digest_of(const plan::UrlInput& url) {
  return KeyHasher("url").add("url", url.url).add("checksum", url.checksum.value_or(Digest())).finish();
}

Digest digest_of(const plan::GitInput& git) {
  KeyHasher hash("git");
  hash.add_all("place", {git.remote, git.ref, git.directory, git.commit});
  return hash.add("git folder", git.keep_git_dir ? 1 : 0).add("submodules", git.submodules ? 1 : 0).finish();
}

Digest digest_of(const std::vector<SelectedFile>& selection) {
  KeyHasher hash("selection");
  for (const auto& [name, node] : selection)
    hash.add("name", name).add("files", store::digest_of_files(*node));
  return hash.finish();
}

}  // namespace slipway::engine
