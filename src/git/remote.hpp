#pragma once

// Fetches from git repositories by running the host's git, for ADD, for build contexts that are git URLs, and
// for `slipway lock`, which records the exact commits of an image's sources.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/process.hpp"
#include "site/settings.hpp"

namespace slipway::git {

// Credentials for a private repository. The user's own credential helpers and ssh configuration also apply.
struct GitAccess {
  std::string authorization;  // the value of the Authorization header; sent only to the repository's host
  fs::path ssh_agent;         // the socket of an ssh agent
};

// The result of resolving a ref.
struct GitRevision {
  std::string commit;      // the full hash
  std::string ref;         // the full name, such as "refs/tags/v1"; empty if a commit hash was resolved
  std::string tag_object;  // the hash of the tag itself, if the ref is an annotated tag
};

enum class Submodules { Skip, Fetch };

// One entry of git's configuration, such as core.eol=lf.
struct GitSetting {
  std::string key;
  std::string value;
};

// The environment changes for running git, or a program that runs git, as entries that set a variable
// ("NAME=value") or remove a variable ("NAME").
// They apply the proxies and mirrors of the site settings (Slipway's configuration file), make checkouts
// reproducible, and finally apply `extra_settings`.
std::vector<std::string> git_variables(const site::Settings& settings,
                                       const std::vector<GitSetting>& extra_settings = {});

// A remote repository, reached through the mirrors, proxies and CAs of the site settings.
// The user's settings that would change the files, such as line endings, hooks and filters, do not apply.
// A failure of git throws an Error with Fault::Host, in which passwords are masked.
class GitRemote {
 public:
  // `scratch` is an empty directory that outlives this object.
  GitRemote(const site::Settings& settings, const std::string& url, const GitAccess& access,
            fs::path scratch);

  // Resolves a branch, a tag, any other ref, or a full or abbreviated commit hash. An empty `ref` means HEAD.
  // A full hash needs no network access. An unknown ref is an input error.
  GitRevision resolve(const std::string& ref) const;

  // Creates `directory` as a shallow clone of the revision. Its .git/config holds no credentials.
  void check_out(const GitRevision& revision, const fs::path& directory, Submodules submodules) const;

  // The paths of all files in a revision. If the server supports partial clones, no content is downloaded.
  std::vector<std::string> list(const GitRevision& revision) const;
  // Downloads these files in one request, so that read() needs no request for each file. Call list() first.
  void prefetch(const GitRevision& revision, const std::vector<std::string>& paths) const;
  // The content of one file. Call list() with the same revision first.
  std::string read(const GitRevision& revision, const std::string& path) const;

 private:
  enum class Blobs { Fetch, Omit };

  std::map<std::string, std::string> list_matching_refs(const std::string& name) const;
  std::optional<std::string> expand_abbreviated_hash(const std::string& abbreviation) const;
  void fetch(const GitRevision& revision, const fs::path& directory, Blobs blobs) const;
  void update_submodules(const fs::path& directory) const;

  // Runs git in `directory`, and leaves the exit status to the caller.
  CommandResult try_git(std::vector<std::string> args, const fs::path& directory) const;
  // Runs git in `directory`, and returns its standard output. Throws if git fails.
  std::string run_git(std::vector<std::string> args, const fs::path& directory) const;

  std::string url_;  // an HTTP URL has no credentials here
  fs::path scratch_;
  std::vector<std::string> env_;
  std::vector<std::string> secrets_;  // masked in git's error output
};

}  // namespace slipway::git
