// Resolves refs, checks out commits and reads single files of a remote repository, by running the host's git.
//
// All configuration reaches git through the variables GIT_CONFIG_COUNT, GIT_CONFIG_KEY_n and
// GIT_CONFIG_VALUE_n. Other users of the host can read a process's arguments but not its environment, and the
// variables leave no trace in a clone's .git/config.
//
// Servers differ in what they allow: fetching a single commit, a shallow history, or a partial clone.
// So each operation first tries the cheapest request, and then falls back to a larger request.

#include "git/remote.hpp"

#include <fmt/core.h>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/url.hpp"

namespace slipway::git {
namespace {

// Lengths of commit hashes in hexadecimal digits. git itself abbreviates a hash to at least seven digits.
constexpr size_t kSha1Length = 40;
constexpr size_t kSha256Length = 64;
constexpr size_t kMinAbbreviationLength = 7;

// `git ls-remote` lists the commit of an annotated tag under the tag's name with this suffix.
constexpr const char* kPeeledSuffix = "^{}";

// Repositories that list() and read() create in `scratch_`, a temporary directory.
constexpr const char* kPartialClone = "partial";
constexpr const char* kCloneWithBlobs = "with-blobs";

bool is_lower_case_hex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_full_hash(std::string_view text) {
  return (text.size() == kSha1Length || text.size() == kSha256Length) && is_lower_case_hex(text);
}

// git exits with the same status for all of these causes, so only its message distinguishes them.
std::string remedy_for_git_error(const std::string& message) {
  const auto mentions = [&](const char* words) { return message.find(words) != std::string::npos; };
  if (mentions("certificate")) return "add the server's CA to ca_certificates in the site settings";
  if (mentions("Host key")) return "add the server to ~/.ssh/known_hosts";
  if (mentions("Permission denied")) return "offer a key with --ssh default";
  if (mentions("Authentication") || mentions("could not read Username")) {
    return "give a token with --secret id=GIT_AUTH_TOKEN,env=VARIABLE, or set up a git credential helper";
  }
  return "check the address and the network; git.mirrors in the site settings can name a mirror";
}

// These settings override the user's own configuration.
std::vector<GitSetting> fixed_git_settings() {
  return {
      // Check out the files exactly as they were committed.
      {"core.autocrlf", "false"},
      {"core.eol", "lf"},
      {"core.symlinks", "true"},
      {"core.hooksPath", "/dev/null"},
      {"core.attributesFile", "/dev/null"},
      // Keep reflogs and sample hooks out of .git, which may become part of an image.
      {"core.logAllRefUpdates", "false"},
      {"init.templateDir", ""},
      // Start no background process that would change the repository.
      {"gc.auto", "0"},
      {"maintenance.auto", "false"},
      // Give up on a transfer that stays below one byte per second for five minutes.
      {"http.lowSpeedLimit", "1"},
      {"http.lowSpeedTime", "300"},
  };
}

// Makes git log in to the host of an HTTP URL, although git is given the URL without its credentials.
std::vector<GitSetting> http_login_settings(const Url& url, const GitAccess& access) {
  const std::string server = url.scheme + "://" + url.host + "/";
  std::vector<GitSetting> settings;
  if (!url.credentials.empty()) {
    const std::string server_with_credentials = url.scheme + "://" + url.credentials + "@" + url.host + "/";
    settings.push_back({.key = "url." + server_with_credentials + ".insteadOf", .value = server});
  }
  if (!access.authorization.empty()) {
    settings.push_back(
        {.key = "http." + server + ".extraHeader", .value = "Authorization: " + access.authorization});
  }
  return settings;
}

}  // namespace

std::vector<std::string> git_variables(const site::Settings& settings,
                                       const std::vector<GitSetting>& extra_settings) {
  std::vector<std::string> env = settings.proxies.variables();
  // Remove these variables. If Slipway runs from a git hook, they point at the repository of the hook.
  env.insert(env.end(),
             {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"});
  // Never prompt for a password, download no LFS objects, and ignore the system's gitattributes.
  env.insert(env.end(), {"GIT_TERMINAL_PROMPT=0", "GIT_LFS_SKIP_SMUDGE=1", "GIT_ATTR_NOSYSTEM=1"});

  std::vector<GitSetting> config = fixed_git_settings();
  for (const site::Mirror& mirror : settings.git_mirrors) {
    config.push_back({.key = "url." + mirror.to + ".insteadOf", .value = mirror.from});
  }
  config.insert(config.end(), extra_settings.begin(), extra_settings.end());

  // The user may already pass settings in these variables, so the numbering continues from there.
  const std::string inherited_count = environment_variable("GIT_CONFIG_COUNT").value_or("");
  uint64_t count = parse_number<uint32_t>(inherited_count).value_or(0);
  for (const GitSetting& setting : config) {
    env.push_back(fmt::format("GIT_CONFIG_KEY_{}={}", count, setting.key));
    env.push_back(fmt::format("GIT_CONFIG_VALUE_{}={}", count, setting.value));
    ++count;
  }
  env.push_back(fmt::format("GIT_CONFIG_COUNT={}", count));
  return env;
}

GitRemote::GitRemote(const site::Settings& settings, const std::string& url, const GitAccess& access,
                     fs::path scratch)
    : url_(url), scratch_(std::move(scratch)), secrets_(settings.secrets()) {
  require_program("git", "git");

  const Url parts(url);
  std::vector<GitSetting> login_settings;
  if (parts.scheme.starts_with("http")) {
    url_ = parts.without_credentials();
    login_settings = http_login_settings(parts, access);
    for (std::string& secret : parts.secrets()) secrets_.push_back(std::move(secret));
  }

  env_ = git_variables(settings, login_settings);
  // remedy_for_git_error() needs git's messages in English.
  env_.push_back("LC_ALL=C");
  // The scratch directory may lie inside another repository, which git must not discover.
  env_.push_back("GIT_CEILING_DIRECTORIES=" + scratch_.parent_path().string());

  const bool has_extra_cas = !settings.ca_certificates.empty() || environment_variable("SSL_CERT_FILE");
  if (has_extra_cas) {
    const fs::path ca_bundle = scratch_ / "ca-bundle.pem";
    write_file(ca_bundle, settings.trusted_certificates());
    env_.push_back("GIT_SSL_CAINFO=" + ca_bundle.string());
  }
  if (!access.ssh_agent.empty()) env_.push_back("SSH_AUTH_SOCK=" + access.ssh_agent.string());
}

CommandResult GitRemote::try_git(std::vector<std::string> args, const fs::path& directory) const {
  args.insert(args.begin(), "git");
  return run_command({.args = std::move(args), .env = env_, .directory = directory});
}

std::string GitRemote::run_git(std::vector<std::string> args, const fs::path& directory) const {
  const std::string subcommand = args.at(0);
  CommandResult result = try_git(std::move(args), directory);
  if (result.status == 0) return std::move(result.output);

  std::string message(trim(result.errors));
  for (const std::string& secret : secrets_) message = replace_all(message, secret, "****");
  throw Error(Fault::Host, fmt::format("git {} of {} failed: {}", subcommand, quote(url_), message))
      .remedy(remedy_for_git_error(message));
}

// Returns a map from full ref names to hashes, for the refs whose names end in `name`.
std::map<std::string, std::string> GitRemote::list_matching_refs(const std::string& name) const {
  const std::string listing = run_git({"ls-remote", "--", url_, name, name + kPeeledSuffix}, scratch_);
  std::map<std::string, std::string> hashes;
  for (const std::string& line : split(listing, '\n')) {
    const auto [hash, full_name] = cut(line, '\t');
    if (full_name && is_full_hash(hash)) hashes[*full_name] = hash;
  }
  return hashes;
}

// git's protocol cannot expand an abbreviation. So this function clones all commits, without trees or blobs.
std::optional<std::string> GitRemote::expand_abbreviated_hash(const std::string& abbreviation) const {
  const TempDir history(scratch_);
  run_git({"clone", "--quiet", "--bare", "--filter=tree:0", "--", url_, history.path()}, scratch_);
  const CommandResult result =
      try_git({"rev-parse", "--verify", "--quiet", abbreviation + "^{commit}"}, history.path());
  if (result.status != 0) return std::nullopt;
  return std::string(trim(result.output));
}

GitRevision GitRemote::resolve(const std::string& ref) const {
  const std::string as_hash = lower(ref);
  if (is_full_hash(as_hash)) return {.commit = as_hash};

  // A branch wins over a tag with the same name.
  const std::string name = ref.empty() ? "HEAD" : ref;
  const std::map<std::string, std::string> hashes = list_matching_refs(name);
  for (const std::string& full_name : {name, "refs/" + name, "refs/heads/" + name, "refs/tags/" + name}) {
    if (!hashes.contains(full_name)) continue;
    const std::string& hash = hashes.at(full_name);
    const std::string peeled_name = full_name + kPeeledSuffix;
    const bool is_annotated_tag = hashes.contains(peeled_name);
    if (is_annotated_tag) return {.commit = hashes.at(peeled_name), .ref = full_name, .tag_object = hash};
    return {.commit = hash, .ref = full_name};
  }

  if (as_hash.size() >= kMinAbbreviationLength && is_lower_case_hex(as_hash)) {
    if (const std::optional<std::string> commit = expand_abbreviated_hash(as_hash)) {
      return {.commit = *commit};
    }
  }
  throw Error(Fault::Input, fmt::format("{} has no branch, tag or commit {}", quote(url_), quote(name)))
      .remedy("git ls-remote lists the repository's branches and tags");
}

// Creates a repository in `directory` that contains the revision's commit.
void GitRemote::fetch(const GitRevision& revision, const fs::path& directory, Blobs blobs) const {
  const std::string& commit = revision.commit;
  const std::string object_format = commit.size() == kSha1Length ? "sha1" : "sha256";
  run_git({"init", "--quiet", "--object-format=" + object_format, directory}, scratch_);
  run_git({"remote", "add", "--", "origin", url_}, directory);

  // A tag is fetched by name, so that `git describe` works in the clone.
  const bool is_tag = revision.ref.starts_with("refs/tags/");
  const std::string refspec = is_tag ? revision.ref + ":" + revision.ref : commit;
  const std::string filter = blobs == Blobs::Omit ? "--filter=blob:none" : "--no-filter";
  const CommandResult shallow_fetch =
      try_git({"fetch", "--quiet", "--depth=1", "--no-tags", filter, "origin", refspec}, directory);

  // A server may refuse to send a single commit or a shallow history.
  if (shallow_fetch.status != 0) {
    std::vector<std::string> full_fetch{"fetch", "--quiet", "--tags", "origin"};
    if (!revision.ref.empty()) full_fetch.push_back(revision.ref);
    run_git(full_fetch, directory);
  }

  const bool has_commit = try_git({"cat-file", "-e", commit + "^{commit}"}, directory).status == 0;
  if (!has_commit) {
    throw Error(Fault::Input, fmt::format("{} has no commit {}", quote(url_), commit))
        .remedy("check the hash, and that the commit was pushed");
  }
}

void GitRemote::update_submodules(const fs::path& directory) const {
  if (!fs::exists(directory / ".gitmodules")) return;
  const CommandResult shallow_update =
      try_git({"submodule", "update", "--quiet", "--init", "--recursive", "--depth=1"}, directory);
  if (shallow_update.status != 0) {
    run_git({"submodule", "update", "--quiet", "--init", "--recursive"}, directory);
  }
}

void GitRemote::check_out(const GitRevision& revision, const fs::path& directory,
                          Submodules submodules) const {
  fetch(revision, directory, Blobs::Fetch);

  std::string_view branch = revision.ref;
  const bool is_branch = consume_prefix(branch, "refs/heads/");
  if (is_branch) {
    run_git({"checkout", "--quiet", "-B", std::string(branch), revision.commit}, directory);
  } else {
    run_git({"checkout", "--quiet", "--detach", revision.commit}, directory);
  }

  if (submodules == Submodules::Fetch) update_submodules(directory);
  // FETCH_HEAD records the URL that was really used, which may be the URL of a mirror.
  fs::remove(directory / ".git/FETCH_HEAD");
}

std::vector<std::string> GitRemote::list(const GitRevision& revision) const {
  const fs::path partial_clone = scratch_ / kPartialClone;
  fetch(revision, partial_clone, Blobs::Omit);

  const std::string listing = run_git({"ls-tree", "-r", "-z", "--name-only", revision.commit}, partial_clone);
  std::vector<std::string> paths = split(listing, '\0');
  std::erase(paths, "");
  return paths;
}

void GitRemote::prefetch(const GitRevision& revision, const std::vector<std::string>& paths) const {
  if (paths.empty()) return;
  // A checkout asks for all its missing blobs at once. If the checkout fails, read() has ways of its own.
  std::vector<std::string> check_out_files{"--literal-pathspecs", "checkout", "--quiet", revision.commit,
                                           "--"};
  check_out_files.insert(check_out_files.end(), paths.begin(), paths.end());
  try_git(check_out_files, scratch_ / kPartialClone);
}

std::string GitRemote::read(const GitRevision& revision, const std::string& path) const {
  const std::vector<std::string> print_blob{"cat-file", "blob", revision.commit + ":" + path};
  const fs::path clone_with_blobs = scratch_ / kCloneWithBlobs;
  if (!fs::exists(clone_with_blobs)) {
    // In a partial clone, git downloads a missing blob on demand.
    CommandResult result = try_git(print_blob, scratch_ / kPartialClone);
    if (result.status == 0) return std::move(result.output);
    // Some servers agree to omit the blobs, and then refuse to send a single blob.
    fetch(revision, clone_with_blobs, Blobs::Fetch);
  }
  return run_git(print_blob, clone_with_blobs);
}

}  // namespace slipway::git
