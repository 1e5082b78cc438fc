// Finds and loads the files that a source path of a COPY, an ADD or a mount matches in a context, an image or
// a stage (the "source").
//
// Symlinks follow these rules:
//   - Symlinks are resolved as if the source were the root file system, so no path can leave the source.
//   - In a pattern, symlinks are followed up to the first wildcard. The search descends through no symlink
//     after that wildcard.
//   - A match that is itself a symlink is followed. Symlinks inside a matched directory are kept as symlinks.

#include "engine/inputs/selection.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "dockerfile/patterns.hpp"
#include "engine/inputs/filters.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::engine {
namespace {

bool is_directory_in(FileSource& source, const RootPath& path) {
  const image::NodePtr node = source.peek(path);
  return node && node->is_directory();
}

// `resolved` is the path that `requested` leads to once its symlinks are followed.
Error not_found_error(FileSource& source, const RootPath& requested, const RootPath& resolved) {
  std::string cause = quote(requested.str()) + " is not found";
  if (requested != resolved) cause += " (the path leads to " + quote(resolved.str()) + ")";

  const std::string why_hidden = source.why_hidden(resolved);
  if (!why_hidden.empty()) {
    return Error(Fault::Step, cause + ": " + why_hidden)
        .remedy("add the line !" + printable(resolved.relative()) + " to the ignore file");
  }

  std::vector<std::string> siblings;
  if (is_directory_in(source, resolved.parent())) siblings = source.list(resolved.parent());
  const char* general_advice =
      "paths start at the root of the context, or of the stage or image that --from names, and cannot leave "
      "that root";
  return Error(Fault::Step, cause).remedy(suggest(resolved.name(), siblings, general_advice));
}

// Follows all symlinks in `path`. Throws if the result does not exist.
RootPath resolve_existing(FileSource& source, const RootPath& path) {
  const auto look_up = [&](const RootPath& entry) { return source.peek(entry); };
  RootPath resolved = image::resolve_symlinks(look_up, path, image::FinalSymlink::Follow);
  if (!source.peek(resolved)) throw not_found_error(source, path, resolved);
  return resolved;
}

// The entries of the `parents` whose names match one component of a pattern.
std::vector<RootPath> match_children(FileSource& source, const std::vector<RootPath>& parents,
                                     const std::string& component) {
  std::vector<RootPath> matches;
  for (const RootPath& parent : parents) {
    if (!is_directory_in(source, parent)) continue;
    for (const std::string& name : source.list(parent)) {
      // The list includes ignored entries, which peek() hides.
      const bool is_match = dockerfile::match_name(component, name) && source.peek(parent / name);
      if (is_match) matches.push_back(parent / name);
    }
  }
  return matches;
}

// The directory before the first wildcard must exist. A pattern without wildcards is returned unchecked.
std::vector<RootPath> expand_wildcards(FileSource& source, const RootPath& pattern) {
  const std::vector<std::string> components = pattern.parts();
  const auto first_wildcard = std::ranges::find_if(components, dockerfile::has_wildcards);
  if (first_wildcard == components.end()) return {pattern};

  RootPath literal_prefix;
  for (auto component = components.begin(); component != first_wildcard; ++component) {
    literal_prefix = literal_prefix / *component;
  }
  const RootPath start = resolve_existing(source, literal_prefix);
  if (!is_directory_in(source, start)) throw not_found_error(source, pattern, start / *first_wildcard);

  std::vector<RootPath> matches{start};
  for (auto component = first_wildcard; component != components.end(); ++component) {
    matches = match_children(source, matches, *component);
  }
  return matches;
}

// A pattern of COPY --parents. In "a/./b/*.c", the base is "a" and the kept part is "b/*.c".
struct ParentsPattern {
  RootPath base;
  RootPath kept;  // the directories in this part are recreated at the destination
};

ParentsPattern split_parents_pattern(const std::string& pattern) {
  constexpr std::string_view kPivot = "/./";
  const size_t pivot = pattern.find(kPivot);
  if (pivot == std::string::npos) return {.kept = RootPath(pattern)};
  return {.base = RootPath(pattern.substr(0, pivot)),
          .kept = RootPath(pattern.substr(pivot + kPivot.size()))};
}

// Returns the base directory, reduced to the matches and the directories that lead to the matches.
SelectedFile select_with_parents(FileSource& source, const FileRequest& request) {
  const ParentsPattern pattern = split_parents_pattern(request.pattern);
  const RootPath base = resolve_existing(source, pattern.base);
  if (!dockerfile::has_wildcards(pattern.kept.str())) {
    const RootPath path = base / pattern.kept.str();
    if (!source.peek(path)) throw not_found_error(source, path, path);
  }

  // In the syntax of .dockerignore: exclude everything, and then include the matches again.
  const std::string included = pattern.kept.is_root() ? "**" : pattern.kept.relative();
  const store::Filter only_matches = exclude_filter({"**", "!" + included});
  const store::Filter excludes = exclude_filter(request.excludes);
  const auto filter = [&](const std::string& path, bool is_directory) {
    return narrow_by_filter(only_matches(path, is_directory), excludes, path, is_directory);
  };
  return {.name = base.name(), .node = source.load(base, filter)};
}

}  // namespace

std::vector<SelectedFile> select(FileSource& source, const FileRequest& request) {
  if (request.parents) return {select_with_parents(source, request)};

  const RootPath pattern(request.pattern);
  const store::Filter excludes = exclude_filter(request.excludes);
  std::vector<RootPath> matches{pattern};
  if (request.wildcards) matches = expand_wildcards(source, pattern);

  // As in BuildKit, --exclude applies only to the entries inside a match, and never to the match itself.
  std::vector<SelectedFile> selection;
  for (const RootPath& match : matches) {
    const RootPath resolved = resolve_existing(source, match);
    selection.push_back({.name = match.name(), .node = source.load(resolved, excludes)});
  }
  return selection;
}

Digest digest_of(const std::vector<SelectedFile>& selection) {
  KeyHasher hash("selection");
  for (const SelectedFile& file : selection) {
    hash.add("name", file.name);
    hash.add("files", store::digest_of_files(*file.node));
  }
  return hash.finish();
}

}  // namespace slipway::engine
