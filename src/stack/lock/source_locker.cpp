#include "stack/lock/source_locker.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "image/compression.hpp"
#include "stack/lock/project.hpp"

namespace slipway::stack {
namespace {

std::string hash_of_file(const fs::path& path) {
  FileReader reader(path);
  return HashingReader(reader).finish().hex();
}

// The text of the user's .netrc file, or an empty string if there is no such file.
std::string read_users_netrc() {
  const std::string home = environment_variable("HOME").value_or("");
  const std::string path = environment_variable("NETRC").value_or(home + "/.netrc");
  if (!is_file(path)) return "";
  return decode_text(read_file(path), path);
}

// A download from the host of the site's index logs in as the index does. Other downloads use .netrc.
net::Request request_with_login(const std::string& url, const site::Settings& settings) {
  const Url index(settings.python_index);
  Url target(url);
  if (target.host == index.host && !index.credentials.empty()) {
    target.credentials = index.credentials;
    return {.url = target.str()};
  }
  return {.url = target.without_credentials(), .netrc = read_users_netrc()};
}

}  // namespace

std::string SourceLocker::download(const std::string& url, Encoding encoding) {
  options_.say("download " + display_url(url));
  net::Response response = client_.download(request_with_login(url, settings_));
  if (!response.ok()) {
    throw Error(
        response.is_transient() ? Fault::Host : Fault::Input,
        fmt::format("cannot download {}: the server says {}", display_url(url), response.status_text()))
        .remedy("check the address");
  }
  FileWriter file(Fd::open(scratch_.path() / "download", O_WRONLY | O_CREAT | O_TRUNC, 0600));
  std::unique_ptr<Reader> decoded;
  if (encoding == Encoding::Undo && response.is_gzip_encoded()) decoded = image::decompress(*response.body);
  HashingReader hashing(decoded ? *decoded : *response.body);
  copy(hashing, file);
  return hashing.finish().hex();
}

std::string SourceLocker::address_of(const std::string& repository) const {
  const bool is_local = Source{.kind = Source::Kind::Git, .where = repository}.is_local();
  return is_local ? "file://" + fs::absolute(stack_.directory() / repository).lexically_normal().string()
                  : repository;
}

git::GitRevision SourceLocker::resolve(const std::string& repository, const std::string& ref) {
  if (!revisions_.contains({repository, ref})) {
    options_.say("look up " + (ref.empty() ? "HEAD" : ref) + " in " + repository);
    const TempDir scratch;
    revisions_[{repository, ref}] =
        git::GitRemote(settings_, address_of(repository), options_.git, scratch.path()).resolve(ref);
  }
  return revisions_[{repository, ref}];
}

// A local source is read by every command. Where Slipway 0.1.0 saw less in it, the lock is not stale for
// that.
Project SourceLocker::read_source(const Component& component, const SourceFiles& files,
                                  const Project& before) const {
  const auto is_as_before = [&](const Project& project) {
    return std::tie(project.kind, project.pure, project.name, project.build_requires, project.run_requires) ==
           std::tie(before.kind, before.pure, before.name, before.build_requires, before.run_requires);
  };
  const SourceFiles patched_files = patched(files, component.patches, stack_.directory());
  Project project = read_project(component, patched_files);
  if (options_.offline && !before.kind.empty() && !is_as_before(project) &&
      is_as_before(read_project(component, patched_files, ProjectDepth::TopLevel)))
    return before;
  return project;
}

Project SourceLocker::read_git(const Component& component, LockedComponent& locked) {
  git::GitRevision revision{locked.commit};
  if (locked.commit.empty()) {
    revision = resolve(component.source.where, component.source.ref);
    locked.commit = revision.commit;
    if (std::string_view tag = revision.ref; consume_prefix(tag, "refs/tags/")) locked.tag = tag;
  }
  const TempDir scratch;
  const git::GitRemote remote(settings_, address_of(component.source.where), options_.git, scratch.path());
  SourceFiles files{remote.list(revision), {}};
  files.read = [&](const std::string& path) {
    return std::ranges::count(files.paths, path) > 0 ? std::optional(remote.read(revision, path))
                                                     : std::nullopt;
  };
  return read_source(component, files, locked.project);
}

Project SourceLocker::read_packed(const Component& component, LockedComponent& locked) {
  const Source& source = component.source;
  std::string url = source.where;
  std::string expected = source.sha256.empty() ? locked.sha256 : source.sha256;
  if (source.kind == Source::Kind::Sdist) {
    const std::string name = component.distribution();
    ResolveRequest question{
        .requirements = {.wanted = {name + (locked.version.empty() ? source.where : "==" + locked.version)}},
        .sdist_of = name,
        .python = stack_.python.version.empty() ? "3.12" : stack_.python.version,
        .glibc = stack_.glibc};
    if (!source.index.empty()) question.index_of[name] = source.index;
    // A version that is named is taken whatever its date.
    if (question.requirements.wanted[0].find("==") == std::string::npos ||
        source.where.find('*') != std::string::npos)
      question.exclude_newer = stack_.exclude_newer;
    const PinnedPackage pin =
        resolver_.python(question, {}, locked.version.empty() ? Refresh::Yes : Refresh::No).at(0);
    url = pin.url;
    locked.version = pin.version;
    if (expected.empty()) expected = pin.hashes.at(0);
  }
  const fs::path file = source.is_local() ? stack_.directory() / source.where : scratch_.path() / "download";
  const Encoding encoding = source.kind == Source::Kind::Sdist ? Encoding::Keep : Encoding::Undo;
  locked.sha256 = source.is_local() ? hash_of_file(file) : download(url, encoding);
  if (!expected.empty() && locked.sha256 != expected) {
    throw Error(Fault::Input,
                fmt::format("{} has the SHA-256 {}, not {}", source.str(), locked.sha256, expected))
        .remedy("if it was meant to change, and you trust it, correct sha256 or run slipway lock --update " +
                component.name);
  }
  return read_source(component, files_of_archive(file), locked.project);
}

bool SourceLocker::lock_patches(const Component& component, const Variables& old, Variables& patches) {
  for (const Patch& patch : component.patches) {
    std::string& pin = patches[patch.name];
    try {
      if (!patch.is_commit && !patch.text && is_file(stack_.directory() / patch.name)) {
        pin = Digest::of(read_patch_file(stack_.directory() / patch.name)).hex();
      } else if (patch.text) {
        pin = Digest::of(*patch.text).hex();
      } else if (old.contains(patch.name) && (patch.is_commit || options_.offline)) {
        pin = old.at(patch.name);
      } else if (options_.offline) {
        return false;
      } else if (patch.is_commit) {
        pin = resolve(patch.git, patch.name).commit;
      } else {
        throw no_such_patch(patch);
      }
    } catch (Error& error) {
      error.locate(patch.place);
      throw;
    }
  }
  return true;
}

std::optional<LockedComponent> SourceLocker::lock(const Component& component, const LockedComponent* old) {
  const Source& source = component.source;
  const bool kept = old != nullptr && old->source == source_of(component) && !options_.update_all &&
                    !options_.update.contains(component.name) &&
                    (source.sha256.empty() || source.sha256 == old->sha256);
  LockedComponent locked = kept ? *old : LockedComponent{.source = source_of(component)};
  locked.patches.clear();
  if (!lock_patches(component, kept ? old->patches : Variables(), locked.patches)) return std::nullopt;

  const bool is_here =
      source.is_local() && source.kind != Source::Kind::Git && fs::exists(stack_.directory() / source.where);
  const std::string inputs = project_inputs(component, locked.patches);
  if (locked.inputs == inputs && !is_here) return locked;
  locked.inputs = inputs;
  if (source.kind == Source::Kind::InBase || source.kind == Source::Kind::AptSource) {
    locked.sha256 = source.sha256;
    locked.project.kind = component.provides.empty() ? "" : "python";
  } else if (options_.offline && !is_here) {
    return std::nullopt;
  } else if (source.kind == Source::Kind::Path) {
    locked.project =
        read_source(component, files_of_directory(stack_.directory() / source.where), locked.project);
  } else if (source.kind == Source::Kind::Git) {
    locked.project = read_git(component, locked);
  } else {
    if (is_here) locked.sha256.clear();
    locked.project = read_packed(component, locked);
  }
  return locked;
}

}  // namespace slipway::stack
