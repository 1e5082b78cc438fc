// Asks the host's git for the commit and the remote of a local checkout.

#include "git/checkout.hpp"

#include <vector>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"

namespace slipway::git {
namespace {

bool is_inside_checkout(const fs::path& directory) {
  for (fs::path ancestor = fs::canonical(directory);; ancestor = ancestor.parent_path()) {
    std::error_code ignored;
    if (fs::exists(ancestor / ".git", ignored)) return true;
    if (!ancestor.has_relative_path()) return false;
  }
}

// The variables are those that a git hook inherits, and that would select another repository.
CommandResult query_checkout(const fs::path& directory, const std::vector<std::string>& args) {
  Command command{.args = {"git", "--no-optional-locks", "-c", "core.fsmonitor=false"},
                  .env = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"},
                  .directory = directory};
  command.args.insert(command.args.end(), args.begin(), args.end());

  CommandResult result = run_command(command);
  result.output = std::string(trim(result.output));
  return result;
}

// The address of "origin", or else of the first remote.
// `git remote get-url` is avoided, because it applies the insteadOf rules with which CI systems add tokens.
std::string remote_address_of(const fs::path& directory) {
  const std::vector<std::string> remotes = split(query_checkout(directory, {"remote"}).output, '\n');
  if (remotes.empty()) return "";

  std::string name = remotes.front();
  for (const std::string& remote : remotes) {
    if (remote == "origin") name = remote;
  }
  return query_checkout(directory, {"config", "--get", "remote." + name + ".url"}).output;
}

}  // namespace

std::optional<Checkout> describe_checkout(const fs::path& directory) {
  if (!is_inside_checkout(directory)) return std::nullopt;
  require_program("git", "git");

  const CommandResult head = query_checkout(directory, {"rev-parse", "--verify", "HEAD"});
  if (head.status != 0) {
    throw Error(Fault::Host,
                "git finds no commit: " + printable(mask_credentials(cut(head.errors, '\n').before)))
        .remedy("check that git rev-parse HEAD works in the context");
  }

  const CommandResult changes = query_checkout(directory, {"status", "--porcelain", "--untracked-files=no"});
  return Checkout{.source = public_repository_url(remote_address_of(directory)),
                  .commit = head.output,
                  .is_dirty = !changes.output.empty()};
}

std::optional<std::string> tracked_path_of(const fs::path& directory, const fs::path& file) {
  const CommandResult listed =
      query_checkout(directory, {"--literal-pathspecs", "ls-files", "-z", "--full-name", "--",
                                 fs::weakly_canonical(fs::absolute(file))});
  if (listed.status != 0 || listed.output.empty()) return std::nullopt;
  return cut(listed.output, '\0').before;
}

std::string public_repository_url(const std::string& address) {
  if (address.find("://") == std::string::npos) {
    // In the form USER@HOST:PATH, only the conventional user "git" is certain to be no secret.
    const size_t at_sign = address.rfind('@');
    std::string place = address;
    if (at_sign != std::string::npos) place = address.substr(at_sign + 1);

    const bool has_host = place.find(':') < place.find('/');
    if (!has_host) return "";
    if (address == "git@" + place) return address;
    return place;
  }

  Url url(address);
  if (url.host.empty() || url.scheme == "file") return "";
  url.query.clear();
  url.fragment.clear();
  return url.without_credentials();
}

}  // namespace slipway::git
