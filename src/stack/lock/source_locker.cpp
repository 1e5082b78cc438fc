// Makes the lock file's entry for a component, which is a project that the stack (the TOML description of an
// image) builds. Finds the exact commit, version or hash (the "pin") of the source and of its patches, and
// reads the project's metadata from that source.

#include "stack/lock/source_locker.hpp"

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/stream.hpp"
#include "base/text.hpp"
#include "stack/lock/ignored_files.hpp"
#include "stack/lock/project.hpp"
#include "stack/lock/survey.hpp"
#include "stack/lock/uv_project.hpp"
#include "stack/python/resolver.hpp"

namespace slipway::stack {
namespace {

// uv needs some Python version to look for an sdist, even if the stack names none.
constexpr const char* kDefaultPythonForSdists = "3.12";

// UvProject::inputs of a changed uv.lock, which an offline check cannot read, since uv may need a download.
constexpr const char* kUnreadUvProject = "unread";

std::string sha256_of_file(const fs::path& path) {
  FileReader reader(path);
  return HashingReader(reader).finish().hex();
}

// The hash that a download must have. The stack's own hash wins over the lock's. May be empty.
std::string expected_sha256(const Source& source, const LockedComponent& entry) {
  return source.sha256.empty() ? entry.sha256 : source.sha256;
}

// An empty `expected` accepts any hash.
void verify_sha256(const Component& component, const std::string& actual, const std::string& expected) {
  if (expected.empty() || actual == expected) return;
  throw Error(Fault::Input,
              fmt::format("{} has the SHA-256 {}, not {}", component.source.str(), actual, expected))
      .remedy(
          "if you expected this change and trust the new file, correct sha256 or run slipway lock --update " +
          component.name);
}

// Compares the members that a lock stores.
bool is_same_in_lock(const Project& left, const Project& right) {
  return left.kind == right.kind && left.name == right.name && left.pure == right.pure &&
         left.build_requires == right.build_requires && left.run_requires == right.run_requires;
}

}  // namespace

std::optional<LockedComponent> SourceLocker::lock(const Component& component,
                                                  const LockedComponent* old_entry) {
  const Source& source = component.source;
  LockedComponent entry{.source = source_description_of(component)};
  if (old_entry != nullptr && can_reuse(*old_entry, component)) entry = *old_entry;

  std::optional<Variables> patch_pins = pin_patches(component, entry.patches);
  if (!patch_pins) return std::nullopt;
  entry.patches = std::move(*patch_pins);

  // A local directory or archive can change at any time, so it is read again by every command.
  // A local git repository is pinned to a commit, like a remote repository.
  const bool is_mutable =
      source.is_local() && source.kind != Source::Kind::Git && fs::exists(stack_.directory() / source.where);
  const std::string inputs = project_inputs(component, entry.patches);
  if (entry.inputs == inputs && !is_mutable) return entry;

  // These sources exist only inside a build, so their files cannot be read here.
  if (source.kind == Source::Kind::InBase || source.kind == Source::Kind::AptSource) {
    entry.inputs = inputs;
    entry.sha256 = source.sha256;
    entry.project.kind = component.provides.empty() ? "" : "python";
    return entry;
  }

  if (options_.offline && !is_mutable) return std::nullopt;
  switch (source.kind) {
    case Source::Kind::Path: lock_directory(component, entry); break;
    case Source::Kind::Git: lock_git(component, entry); break;
    case Source::Kind::Sdist: lock_sdist(component, entry); break;
    default: lock_archive(component, entry); break;
  }
  if (entry.uv.inputs == kUnreadUvProject) return std::nullopt;
  entry.inputs = inputs;
  return entry;
}

bool SourceLocker::can_reuse(const LockedComponent& old_entry, const Component& component) const {
  const std::string& wanted_sha256 = component.source.sha256;
  const bool hash_fits = wanted_sha256.empty() || wanted_sha256 == old_entry.sha256;
  return hash_fits && old_entry.source == source_description_of(component) &&
         !options_.updates(component.name);
}

std::optional<Variables> SourceLocker::pin_patches(const Component& component, const Variables& old_pins) {
  Variables pins;
  for (const Patch& patch : component.patches) {
    try {
      const std::optional<std::string> pin = pin_patch(patch, old_pins);
      if (!pin) return std::nullopt;
      pins[patch.name] = *pin;
    } catch (Error& error) {
      error.locate(patch.place);
      throw;
    }
  }
  return pins;
}

std::optional<std::string> SourceLocker::pin_patch(const Patch& patch, const Variables& old_pins) {
  if (patch.text) return Digest::of(*patch.text).hex();
  const fs::path file = stack_.directory() / patch.name;
  if (patch.is_local_file() && is_file(file)) return Digest::of(read_patch_file(file)).hex();

  // What remains is a commit, or a missing file. Offline commands such as `render` tolerate a missing file.
  const std::string* old_pin = find_entry(old_pins, patch.name);
  if (old_pin != nullptr && (patch.is_commit || options_.offline)) return *old_pin;
  if (options_.offline) return std::nullopt;
  if (!patch.is_commit) throw no_such_patch(patch);
  return resolve_ref(patch.git, patch.name).commit;
}

void SourceLocker::lock_directory(const Component& component, LockedComponent& entry) {
  // A developer's build directory must not make the lock differ from that of a clean checkout.
  const fs::path directory = stack_.directory() / component.source.where;
  Component as_checked_out = component;
  if (find_program("git")) as_checked_out.source.ignored = ignored_paths_in(directory);
  update_project(as_checked_out, files_of_directory(directory), entry);

  const bool has_lock_above = is_file(directory / "../uv.lock") || is_file(directory / "../../uv.lock");
  if (entry.uv.inputs.empty() && component.uses_uv_lock && has_lock_above &&
      is_file(directory / "pyproject.toml")) {
    entry.project.warnings.push_back(
        {.message = "a uv.lock lies above the path of " + component.name + ", and is not used",
         .place = component.place,
         .remedy = "give the workspace as path and the project as folder, or write uv_lock = false",
         .rule = kIgnoredRequirementRule});
  }
}

void SourceLocker::lock_git(const Component& component, LockedComponent& entry) {
  const Source& source = component.source;
  git::GitRevision revision{.commit = entry.commit};
  if (entry.commit.empty()) {
    revision = resolve_ref(source.where, source.ref);
    entry.commit = revision.commit;
    if (std::string_view ref = revision.ref; consume_prefix(ref, "refs/tags/")) entry.tag = ref;
  }

  // The commit is not checked out. Only the few files that describe the project are fetched.
  const TempDir scratch;
  const git::GitRemote remote(settings_, git_url_of(source.where), options_.git, scratch.path());
  const Strings paths = remote.list(revision);
  const ReadFile read = [&](const std::string& path) -> std::optional<std::string> {
    if (!contains(paths, path)) return std::nullopt;
    return remote.read(revision, path);
  };
  SourceFiles files = files_of_list(paths, read);
  files.prefetch = [&](const Strings& wanted) { remote.prefetch(revision, wanted); };
  update_project(component, files, entry);
}

void SourceLocker::lock_sdist(const Component& component, LockedComponent& entry) {
  const PinnedPackage sdist = find_sdist(component, entry.version);
  std::string expected = expected_sha256(component.source, entry);
  if (expected.empty()) expected = sdist.hashes.at(0);

  const Download download = downloader_.download(sdist.url, ContentEncoding::Keep);
  verify_sha256(component, download.sha256, expected);
  entry.version = sdist.version;
  entry.sha256 = download.sha256;
  update_project(component, files_of_archive(download.file), entry);
}

void SourceLocker::lock_archive(const Component& component, LockedComponent& entry) {
  const Source& source = component.source;
  Download archive;
  if (source.is_local()) {
    // The user may replace a local archive, so the hash in the old lock is not enforced.
    archive.file = stack_.directory() / source.where;
    archive.sha256 = sha256_of_file(archive.file);
    verify_sha256(component, archive.sha256, source.sha256);
  } else {
    archive = downloader_.download(source.where, ContentEncoding::Decode);
    verify_sha256(component, archive.sha256, expected_sha256(source, entry));
  }

  entry.sha256 = archive.sha256;
  update_project(component, files_of_archive(archive.file), entry);
}

// Asks the index for the URL and the hash of the component's sdist. `pinned_version` may be empty.
PinnedPackage SourceLocker::find_sdist(const Component& component, const std::string& pinned_version) {
  const Source& source = component.source;
  const std::string name = component.distribution();
  const bool is_pinned = !pinned_version.empty();
  const std::string specifier = is_pinned ? "==" + pinned_version : source.where;

  ResolveRequest request{.requirements = {.wanted = {name + specifier}},
                         .sdist_of = name,
                         .python = stack_.python.version,
                         .glibc = stack_.glibc,
                         .platform = stack_.platform};
  if (request.python.empty()) request.python = kDefaultPythonForSdists;
  if (!source.index.empty()) request.index_of[name] = source.index;

  // An exact version is taken whatever its upload date.
  const bool is_exact =
      specifier.find("==") != std::string::npos && source.where.find('*') == std::string::npos;
  if (!is_exact) request.exclude_newer = stack_.exclude_newer;

  const Refresh refresh = is_pinned ? Refresh::No : Refresh::Yes;
  return resolve_python_packages(request, {}, refresh, tools_, options_.report_progress).at(0);
}

// Updates `entry`, which comes from the old lock or is new, with what the patched source says.
void SourceLocker::update_project(const Component& component, const SourceFiles& files,
                                  LockedComponent& entry) {
  const SourceFiles patched_files = with_patches(files, component.patches, stack_.directory());
  Project current = read_project(component, patched_files, ProjectDepth::Full);

  // Slipway 0.1.0 made no survey, and found fewer requirements in a setup.py.
  // An entry of that release must not become stale for those reasons alone.
  const bool is_of_first_release =
      entry.inputs == project_inputs(component, entry.patches) && !entry.survey.is_done;
  if (is_of_first_release && is_same_in_lock(current, entry.project)) {
    if (uv_project_inputs(component, patched_files).empty()) return;
    entry.project.warnings = {
        {.message = "Slipway 0.1.0 locked " + component.name + ", and did not use its uv.lock",
         .place = component.place,
         .remedy = "run slipway lock --update " + component.name,
         .rule = kIgnoredRequirementRule}};
    return;
  }
  if (is_of_first_release && options_.offline) {
    const Project as_in_first_release = read_project(component, patched_files, ProjectDepth::TopLevel);
    if (is_same_in_lock(as_in_first_release, entry.project)) return;
  }

  entry.project = std::move(current);
  entry.survey = survey_source(component, patched_files);
  update_uv_project(component, patched_files, entry);
}

void SourceLocker::update_uv_project(const Component& component, const SourceFiles& files,
                                     LockedComponent& entry) {
  const std::string inputs = uv_project_inputs(component, files);
  if (inputs.empty() && !component.groups.empty()) {
    throw Error(Fault::Input, "the key groups needs a uv.lock, and the project has none that Slipway uses")
        .remedy("run uv lock in the project, or list the packages under pip in [image]");
  }

  if (inputs.empty()) {
    entry.uv = {};
  } else if (inputs != entry.uv.inputs && options_.offline) {
    entry.uv.inputs = kUnreadUvProject;
  } else if (inputs != entry.uv.inputs) {
    entry.uv = read_uv_project(component, entry.project, files, tools_);
  }
}

// `repository` is a remote address, or a path from the stack's directory.
std::string SourceLocker::git_url_of(const std::string& repository) const {
  const Source source{.kind = Source::Kind::Git, .where = repository};
  if (!source.is_local()) return repository;
  return "file://" + fs::absolute(stack_.directory() / repository).lexically_normal().string();
}

git::GitRevision SourceLocker::resolve_ref(const std::string& repository, const std::string& ref) {
  const RefInRepository key{.repository = repository, .ref = ref};
  if (!resolved_refs_.contains(key)) {
    const std::string shown_ref = ref.empty() ? "HEAD" : ref;
    options_.report_progress("look up " + shown_ref + " in " + repository);

    const TempDir scratch;
    const git::GitRemote remote(settings_, git_url_of(repository), options_.git, scratch.path());
    resolved_refs_.emplace(key, remote.resolve(ref));
  }
  return resolved_refs_.at(key);
}

}  // namespace slipway::stack
