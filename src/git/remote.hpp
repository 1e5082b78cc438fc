#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "site/settings.hpp"

namespace slipway::git {

// What opens a private repository, beside the user's own git and ssh configuration.
struct GitAccess {
  std::string authorization;  // the value of an HTTP header, sent to the repository's host alone
  fs::path ssh_agent;
};

struct GitRevision {
  std::string commit;
  std::string ref;         // in full, such as refs/tags/v1; empty if a commit was asked for
  std::string tag_object;  // of an annotated tag
};

enum class Submodules { Skip, Fetch };

// Whether `text` is a whole SHA-1 or SHA-256 in lower case.
bool is_full_commit(std::string_view text);

struct GitSetting {
  std::string key;
  std::string value;
};

// As Command::env, for git and for programs that run it: the site's proxies and mirrors, and then `more`.
std::vector<std::string> git_variables(const site::Settings& settings,
                                       const std::vector<GitSetting>& more = {});

// A repository elsewhere, reached by the host's git through the site's mirrors, proxies and authorities.
// Nothing of the user's configuration that would change files applies: line ends, hooks, filters.
class GitRemote {
 public:
  // `scratch` is an empty directory that outlives this.
  GitRemote(const site::Settings& settings, const std::string& url, const GitAccess& access,
            fs::path scratch);

  // A branch, a tag, any other ref, a commit or its start; empty is HEAD. A whole commit needs no network.
  GitRevision resolve(const std::string& ref) const;
  // Makes the new directory `directory` a shallow clone. Its configuration holds no credential.
  void check_out(const GitRevision& revision, const fs::path& directory, Submodules submodules) const;

  // The paths of a commit's files. Their content is fetched as `read` asks for it, where the server allows
  // that.
  std::vector<std::string> list(const GitRevision& revision) const;
  std::string read(const GitRevision& revision, const std::string& path) const;

 private:
  void fetch(const GitRevision& revision, const fs::path& directory, const std::string& filter) const;
  CommandResult attempt(std::vector<std::string> args, const fs::path& directory) const;
  std::string git(std::vector<std::string> args, const fs::path& directory) const;
  std::optional<std::string> complete_commit(const std::string& start) const;

  std::string url_;  // without a password
  fs::path scratch_;
  std::vector<std::string> env_;
  std::vector<std::string> secrets_;
};

}  // namespace slipway::git
