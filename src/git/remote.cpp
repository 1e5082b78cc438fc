#include "git/remote.hpp"

#include <fmt/core.h>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/url.hpp"

namespace slipway::git {
namespace {

bool is_hexadecimal(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string remedy_for_git(const std::string& said) {
  const auto has = [&](const char* text) { return said.find(text) != std::string::npos; };
  if (has("certificate")) return "add the server's authority to ca_certificates in the site settings";
  if (has("Host key")) return "add the server to ~/.ssh/known_hosts";
  if (has("Permission denied")) return "offer a key with --ssh default";
  if (has("Authentication") || has("could not read Username"))
    return "give a token with --secret id=GIT_AUTH_TOKEN,env=VARIABLE, or set up a git credential helper";
  return "check the address and the network; git.mirrors in the site settings can name a mirror";
}

}  // namespace

bool is_full_commit(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) && is_hexadecimal(text);
}

std::vector<std::string> git_variables(const site::Settings& settings, const std::vector<GitSetting>& more) {
  std::vector<std::string> env = settings.proxies.variables();
  // Those without a value are set when Slipway runs from a git hook, and would lead to that repository.
  env.insert(env.end(),
             {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR",
              "GIT_TERMINAL_PROMPT=0", "GIT_LFS_SKIP_SMUDGE=1", "GIT_ATTR_NOSYSTEM=1"});
  // Variables, unlike arguments, are hidden from other users. Ours follow those that the user gives.
  uint64_t count = parse_number<uint32_t>(environment_variable("GIT_CONFIG_COUNT").value_or("")).value_or(0);
  const auto configure = [&](const std::string& key, const std::string& value) {
    env.push_back(fmt::format("GIT_CONFIG_KEY_{}={}", count, key));
    env.push_back(fmt::format("GIT_CONFIG_VALUE_{}={}", count++, value));
  };
  for (const char* setting :
       {"core.autocrlf=false", "core.eol=lf", "core.symlinks=true", "core.hooksPath=/dev/null",
        "core.attributesFile=/dev/null", "core.logAllRefUpdates=false", "init.templateDir=", "gc.auto=0",
        "maintenance.auto=false", "http.lowSpeedLimit=1", "http.lowSpeedTime=300"}) {
    const Cut parts = cut(setting, '=');
    configure(parts.before, *parts.after);
  }
  for (const auto& [from, to] : settings.git_mirrors) configure("url." + to + ".insteadOf", from);
  for (const auto& [key, value] : more) configure(key, value);
  env.push_back(fmt::format("GIT_CONFIG_COUNT={}", count));
  return env;
}

GitRemote::GitRemote(const site::Settings& settings, const std::string& url, const GitAccess& access,
                     fs::path scratch)
    : url_(url), scratch_(std::move(scratch)), secrets_(settings.secrets()) {
  require_program("git", "git");
  std::vector<GitSetting> login;
  if (const Url parts(url); parts.scheme.starts_with("http")) {
    url_ = parts.without_credentials();
    const std::string site = parts.scheme + "://" + parts.host + "/";
    if (!parts.credentials.empty())
      login.push_back(
          {fmt::format("url.{}://{}@{}/.insteadOf", parts.scheme, parts.credentials, parts.host), site});
    if (!access.authorization.empty())
      login.push_back({"http." + site + ".extraHeader", "Authorization: " + access.authorization});
    for (std::string& secret : parts.secrets()) secrets_.push_back(std::move(secret));
  }
  env_ = git_variables(settings, login);
  env_.insert(env_.end(), {"LC_ALL=C", "GIT_CEILING_DIRECTORIES=" + scratch_.parent_path().string()});
  if (!settings.ca_certificates.empty() || environment_variable("SSL_CERT_FILE")) {
    write_file(scratch_ / "authorities.pem", settings.trusted_certificates());
    env_.push_back("GIT_SSL_CAINFO=" + (scratch_ / "authorities.pem").string());
  }
  if (!access.ssh_agent.empty()) env_.push_back("SSH_AUTH_SOCK=" + access.ssh_agent.string());
}

CommandResult GitRemote::attempt(std::vector<std::string> args, const fs::path& directory) const {
  args.insert(args.begin(), "git");
  return run_command({.args = std::move(args), .env = env_, .directory = directory});
}

std::string GitRemote::git(std::vector<std::string> args, const fs::path& directory) const {
  const std::string verb = args.at(0);
  CommandResult result = attempt(std::move(args), directory);
  if (result.status == 0) return std::move(result.output);
  std::string said(trim(result.errors));
  for (const std::string& secret : secrets_) said = replace_all(said, secret, "****");
  throw Error(Fault::Host, fmt::format("git {} of {} failed: {}", verb, quote(url_), said))
      .remedy(remedy_for_git(said));
}

// No server completes a commit for us, so this takes the history, without its files.
std::optional<std::string> GitRemote::complete_commit(const std::string& start) const {
  const TempDir history(scratch_);
  git({"clone", "--quiet", "--bare", "--filter=tree:0", "--", url_, history.path()}, scratch_);
  const auto found = attempt({"rev-parse", "--verify", "--quiet", start + "^{commit}"}, history.path());
  return found.status == 0 ? std::optional<std::string>(trim(found.output)) : std::nullopt;
}

GitRevision GitRemote::resolve(const std::string& ref) const {
  if (is_full_commit(lower(ref))) return {lower(ref)};
  const std::string name = ref.empty() ? "HEAD" : ref;
  std::map<std::string, std::string> hashes;
  for (const auto& line : split(git({"ls-remote", "--", url_, name, name + "^{}"}, scratch_), '\n')) {
    const auto [hash, full] = cut(line, '\t');
    if (full && is_full_commit(hash)) hashes[*full] = hash;
  }
  for (const std::string& full : {name, "refs/" + name, "refs/heads/" + name, "refs/tags/" + name}) {
    if (hashes.contains(full + "^{}")) return {hashes[full + "^{}"], full, hashes[full]};
    if (hashes.contains(full)) return {hashes[full], full};
  }
  constexpr size_t kShortestCommit = 7;
  if (name.size() >= kShortestCommit && is_hexadecimal(lower(name))) {
    if (auto commit = complete_commit(lower(name))) return {std::move(*commit)};
  }
  throw Error(Fault::Input, fmt::format("{} has no branch, tag or commit {}", quote(url_), quote(name)))
      .remedy("git ls-remote lists its branches and tags");
}

void GitRemote::fetch(const GitRevision& revision, const fs::path& directory,
                      const std::string& filter) const {
  const std::string& commit = revision.commit;
  git({"init", "--quiet", commit.size() == 40 ? "--object-format=sha1" : "--object-format=sha256", directory},
      scratch_);
  git({"remote", "add", "--", "origin", url_}, directory);
  // A tag comes along for `git describe`. A server may refuse to send one commit, or a shallow history.
  const bool is_tag = revision.ref.starts_with("refs/tags/");
  const std::string wanted = is_tag ? revision.ref + ":" + revision.ref : commit;
  if (attempt({"fetch", "--quiet", "--depth=1", "--no-tags", filter, "origin", wanted}, directory).status !=
      0) {
    std::vector<std::string> everything{"fetch", "--quiet", "--tags", "origin"};
    if (!revision.ref.empty()) everything.push_back(revision.ref);
    git(everything, directory);
  }
  if (attempt({"cat-file", "-e", commit + "^{commit}"}, directory).status != 0) {
    throw Error(Fault::Input, fmt::format("{} has no commit {}", quote(url_), commit))
        .remedy("check the hash, and that it was pushed");
  }
}

void GitRemote::check_out(const GitRevision& revision, const fs::path& directory,
                          Submodules submodules) const {
  const std::string& commit = revision.commit;
  fetch(revision, directory, "--no-filter");
  if (std::string_view branch = revision.ref; consume_prefix(branch, "refs/heads/")) {
    git({"checkout", "--quiet", "-B", std::string(branch), commit}, directory);
  } else {
    git({"checkout", "--quiet", "--detach", commit}, directory);
  }
  if (submodules == Submodules::Fetch && fs::exists(directory / ".gitmodules") &&
      attempt({"submodule", "update", "--quiet", "--init", "--recursive", "--depth=1"}, directory).status !=
          0) {
    git({"submodule", "update", "--quiet", "--init", "--recursive"}, directory);
  }
  fs::remove(directory / ".git/FETCH_HEAD");
}

std::vector<std::string> GitRemote::list(const GitRevision& revision) const {
  const fs::path directory = scratch_ / "listed";
  fetch(revision, directory, "--filter=blob:none");
  std::vector<std::string> paths =
      split(git({"ls-tree", "-r", "-z", "--name-only", revision.commit}, directory), '\0');
  std::erase(paths, "");
  return paths;
}

std::string GitRemote::read(const GitRevision& revision, const std::string& path) const {
  const std::vector<std::string> show{"cat-file", "blob", revision.commit + ":" + path};
  const fs::path whole = scratch_ / "whole";
  if (!fs::exists(whole)) {
    if (CommandResult result = attempt(show, scratch_ / "listed"); result.status == 0)
      return std::move(result.output);
    // A server may leave files out, and then refuse to send them alone.
    fetch(revision, whole, "--no-filter");
  }
  return git(show, whole);
}

}  // namespace slipway::git
