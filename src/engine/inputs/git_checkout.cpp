// The part of RemoteFetcher that checks out a git repository.
// The class is declared in engine/inputs/remote_fetcher.hpp.
//
// A checkout has two phases:
//   1. The ref is resolved to a commit. The commit hash is enough to compute the step's cache key.
//   2. When a step needs the files, the commit is cloned and scanned into a tree.
// The store (Slipway's local cache directory) keeps the tree of the whole repository by its commit, so all
// subdirectories share one clone.

#include <fmt/core.h>
#include <sys/stat.h>

#include <memory>
#include <vector>

#include "base/base64.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "engine/inputs/remote_fetcher.hpp"
#include "engine/run/ssh.hpp"
#include "store/scan.hpp"

namespace slipway::engine {
namespace {

// Returns a copy of the tree in which every mode is 0755 or 0644, except the modes of symlinks.
// Git records only whether a file is executable. The other bits came from this process's umask.
image::NodePtr with_git_modes(const image::Node& node) {
  auto normalized = std::make_shared<image::Node>(image::Node{.info = node.info});
  if (node.info.type != image::FileType::Symlink) {
    const bool is_executable = (node.info.mode & S_IXUSR) != 0;
    normalized->info.mode = is_executable ? 0755 : 0644;
  }
  for (const auto& [name, child] : node.children) normalized->children.emplace(name, with_git_modes(*child));
  return normalized;
}

// The user's checksum may be abbreviated or empty, and may be the hash of an annotated tag.
void verify_git_checksum(const plan::GitInput& input, const git::GitRevision& revision) {
  if (revision.commit.starts_with(input.commit) || revision.tag_object.starts_with(input.commit)) return;
  throw Error(Fault::Step, fmt::format("{} of {} is the commit {}, not {}", quote(input.ref),
                                       quote(redacted_url(input.remote)), revision.commit, input.commit))
      .remedy("if the ref was meant to move, and you trust the new commit, put its hash in the checksum");
}

// The key under which the store caches the tree of the whole repository.
Digest clone_key(const plan::GitInput& input, const git::GitRevision& revision) {
  KeyHasher hasher("commit");
  hasher.add("commit", revision.commit);
  hasher.add("submodules", input.submodules ? 1 : 0);

  // The commit alone determines the files, but a .git directory also records the remote and the ref.
  if (input.keep_git_dir) {
    hasher.add("remote", Url(input.remote).without_credentials());
    hasher.add("ref", revision.ref);
  }
  return hasher.finish();
}

}  // namespace

StepInput RemoteFetcher::check_out(const plan::GitInput& input) {
  const git::GitRevision revision = resolve_revision(input);
  verify_git_checksum(input, revision);

  // The tag "folder" is part of stored cache keys, so its spelling must not change.
  const Digest digest =
      KeyHasher("checkout").add("clone", clone_key(input, revision)).add("folder", input.directory).finish();
  const auto load = [this, input, revision] {
    return std::vector<SelectedFile>{{.name = "", .node = load_checkout(input, revision)}};
  };
  return {.digest = digest,
          .load = load,
          .subject = "the commit of " + redacted_url(input.remote),
          .commit = revision.commit};
}

git::GitRevision RemoteFetcher::resolve_revision(const plan::GitInput& input) {
  const Digest ref_key = Digest::of(input.remote + "#" + input.ref);
  return revisions_[ref_key].get([&] {
    const TempDir scratch = store_.scratch();
    const git::GitRemote remote(settings_, input.remote, git_credentials(input.remote), scratch.path());
    return remote.resolve(input.ref);
  });
}

// Returns the requested directory of the repository. Clones the revision unless the store has its tree.
image::NodePtr RemoteFetcher::load_checkout(const plan::GitInput& input, const git::GitRevision& revision) {
  const image::NodePtr repository =
      load_or_fetch(clone_key(input, revision), [&] { return clone(input, revision); });

  image::NodePtr directory = image::find(repository, RootPath(input.directory));
  if (!directory || !directory->is_directory()) {
    throw Error(Fault::Step, fmt::format("{} has no directory {} at {}", quote(redacted_url(input.remote)),
                                         quote(input.directory), revision.commit))
        .remedy("write the directory's path relative to the root of the repository");
  }
  return directory;
}

// Clones into a temporary directory, adds the files' content to the store, and returns their tree.
image::NodePtr RemoteFetcher::clone(const plan::GitInput& input, const git::GitRevision& revision) {
  const TempDir scratch = store_.scratch();
  const fs::path work_tree = scratch.path() / "clone";
  const git::Submodules submodules = input.submodules ? git::Submodules::Fetch : git::Submodules::Skip;
  const git::GitRemote remote(settings_, input.remote, git_credentials(input.remote), scratch.path());
  remote.check_out(revision, work_tree, submodules);

  const auto add_to_store = [&](const fs::path& file, const struct stat& status) {
    return store_.contents().adopt(file, status.st_size);
  };
  // Each submodule has a .git entry too, so the name is excluded at every depth.
  const auto exclude_git_dirs = [&](const std::string& path, bool /*is_directory*/) {
    const bool is_excluded = !input.keep_git_dir && RootPath(path).name() == ".git";
    return is_excluded ? store::Visit::Skip : store::Visit::Include;
  };
  const image::NodePtr tree = store::scan(
      work_tree,
      {.kind = store::ScanKind::Context, .read_content = add_to_store, .filter = exclude_git_dirs});
  return with_git_modes(*tree);
}

git::GitAccess RemoteFetcher::git_credentials(const std::string& remote) const {
  git::GitAccess access;
  const auto default_agent = options_.ssh_agents.find("default");
  if (default_agent != options_.ssh_agents.end()) access.ssh_agent = default_agent->second->socket();

  // A secret for this host, such as GIT_AUTH_TOKEN.example.org, takes precedence over a secret for all hosts.
  const std::string host_suffix = "." + Url(remote).host;
  for (const std::string& suffix : {host_suffix, std::string()}) {
    const std::optional<std::string> header = find_secret("GIT_AUTH_HEADER" + suffix);
    if (header) {
      access.authorization = *header;
      break;
    }
    const std::optional<std::string> token = find_secret("GIT_AUTH_TOKEN" + suffix);
    if (token) {
      access.authorization = "basic " + to_base64("x-access-token:" + *token);
      break;
    }
  }
  return access;
}

}  // namespace slipway::engine
