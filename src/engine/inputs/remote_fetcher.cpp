#include "engine/inputs/remote_fetcher.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "engine/run/ssh.hpp"
#include "image/compression.hpp"
#include "net/address.hpp"
#include "plan/remote.hpp"
#include "registry/credentials.hpp"
#include "store/encoding.hpp"

namespace slipway::engine {
namespace {

// A manifest's root is a directory, so a download is kept under this name in one.
const RootPath kDownloaded("/file");

std::string file_name_of(const std::string& url) {
  const std::string name = RootPath(percent_decoded(Url(url).path)).name();
  return name.empty() || name.find('\0') != std::string::npos ? "__unnamed__" : name;
}

std::optional<std::string> secret_named(const Options& options, const std::string& id) {
  const auto found = options.secrets.find(id);
  return found == options.secrets.end() ? std::nullopt : std::optional<std::string>(trim(found->second));
}

Error refused_download(const net::Response& response, const std::string& url) {
  const bool denied = response.status == 401 || response.status == 403;
  return Error(
             response.is_transient() ? Fault::Host : Fault::Step,
             fmt::format("cannot download {}: the server says {}", display_url(url), response.status_text()))
      .remedy(denied ? "give a token with --secret id=HTTP_AUTH_TOKEN_" + net::Origin::of(url).host +
                           ",env=VARIABLE"
              : response.is_transient() ? "try again later"
                                        : "check the address");
}

// Git records only whether a file is executable. The rest of a mode came from this process's umask.
image::NodePtr with_git_modes(const image::Node& node) {
  auto result = std::make_shared<image::Node>(image::Node{node.info, {}});
  if (node.info.type != image::FileType::Symlink)
    result->info.mode = (node.info.mode & 0100) != 0 ? 0755 : 0644;
  for (const auto& [name, child] : node.children) result->children.emplace(name, with_git_modes(*child));
  return result;
}

}  // namespace

image::NodePtr RemoteFetcher::remembered(const Digest& key, const std::function<image::NodePtr()>& make) {
  return trees_[key].get([&] {
    if (const auto known = store_.index().get(store::RecordKind::Download, key.bytes()))
      return store_.diffs().load(store::DiffRef::decode(store::Decoder(*known).text()));
    image::NodePtr tree = make();
    store_.index().put(store::RecordKind::Download, key.bytes(),
                       store::Encoder().text(store_.diffs().save(tree).encode()).bytes());
    return tree;
  });
}

std::string RemoteFetcher::authorization(const std::string& url) const {
  const std::string host = net::Origin::of(url).host;
  if (auto header = secret_named(options_, "HTTP_AUTH_HEADER_" + host)) return *header;
  const auto token = secret_named(options_, "HTTP_AUTH_TOKEN_" + host);
  return token ? "Bearer " + *token : "";
}

image::NodePtr RemoteFetcher::receive(net::Response& response, const plan::UrlInput& input) {
  const TempDir scratch = store_.scratch();
  const fs::path path = scratch.path() / "download";
  FileWriter file(Fd::open(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
  // Object stores send this encoding unasked. BuildKit undoes it, so checksums are those of the plain file.
  const bool encoded = response.is_gzip_encoded();
  const uint64_t size = encoded ? copy(*image::decompress(*response.body), file) : copy(*response.body, file);
  const Digest content = store_.contents().adopt(path, size);
  if (input.checksum && content != *input.checksum) {
    throw Error(Fault::Step, fmt::format("{} has the checksum {}, not {}", display_url(input.url),
                                         content.str(), input.checksum->str()))
        .remedy("if the file was meant to change, and you trust it, put the new value in --checksum");
  }
  image::TreeEditor tree;
  tree.put(kDownloaded,
           image::make_node({.type = image::FileType::Regular,
                             .mode = 0600,
                             .mtime = response.last_modified().value_or(0) * kNanosecondsPerSecond,
                             .size = size,
                             .content = content}));
  return tree.finish();
}

// Only an ETag is trusted to say that nothing changed: a time has whole seconds, and mirrors set it at will.
image::NodePtr RemoteFetcher::fetch(const plan::UrlInput& input, DryRun dry_run) {
  const Digest key = KeyHasher("url").add("address", input.url).finish();
  const auto known =
      input.checksum ? std::nullopt : store_.index().get(store::RecordKind::Download, key.bytes());
  store::Decoder record(known ? std::string_view(*known) : "");
  const std::string_view diff = known ? record.text() : "";
  const std::string etag(known ? record.text() : "");
  const auto undecided = [&] { return Undecided{display_url(input.url) + " must be downloaded to tell"}; };
  if (dry_run == DryRun::Yes && etag.empty()) throw undecided();

  net::Headers headers;
  if (!etag.empty()) headers.emplace_back("If-None-Match", etag);
  if (const std::string value = authorization(input.url); !value.empty())
    headers.emplace_back("Authorization", value);
  net::Response response = client_.get(input.url, headers);
  if (!etag.empty() && (response.status == 304 || (response.ok() && response.header("ETag") == etag)))
    return store_.diffs().load(store::DiffRef::decode(diff));
  if (!response.ok()) throw refused_download(response, input.url);
  if (dry_run == DryRun::Yes) throw undecided();

  image::NodePtr tree = receive(response, input);
  store::Encoder learnt;
  learnt.text(store_.diffs().save(tree).encode()).text(response.header("ETag").value_or(""));
  store_.index().put(store::RecordKind::Download, key.bytes(), learnt.bytes());
  return tree;
}

StepInput RemoteFetcher::download(const plan::UrlInput& input, DryRun dry_run) {
  const std::string name = file_name_of(input.url);
  const auto load = [this, input, dry_run] {
    const auto get = [&] { return fetch(input, dry_run); };
    return image::find(input.checksum
                           ? remembered(KeyHasher("checksum").add("content", *input.checksum).finish(), get)
                           : trees_[Digest::of(input.url)].get(get),
                       kDownloaded);
  };
  const Digest content = input.checksum ? *input.checksum : load()->info.content;
  return {.digest = KeyHasher("download").add("name", name).add("content", content).finish(),
          .load =
              [name, load] {
                return std::vector<SelectedFile>{{name, load()}};
              },
          .subject = display_url(input.url)};
}

git::GitAccess RemoteFetcher::git_access(const std::string& remote) const {
  git::GitAccess access;
  if (const auto agent = options_.ssh_agents.find("default"); agent != options_.ssh_agents.end())
    access.ssh_agent = agent->second->socket();
  for (const std::string& suffix : {"." + Url(remote).host, std::string()}) {
    const auto header = secret_named(options_, "GIT_AUTH_HEADER" + suffix);
    const auto token = secret_named(options_, "GIT_AUTH_TOKEN" + suffix);
    if (!header && !token) continue;
    access.authorization = header ? *header : "basic " + to_base64("x-access-token:" + *token);
    break;
  }
  return access;
}

image::NodePtr RemoteFetcher::clone(const plan::GitInput& input, const git::GitRevision& revision) {
  const TempDir scratch = store_.scratch();
  const fs::path directory = scratch.path() / "clone";
  git::GitRemote(settings_, input.remote, git_access(input.remote), scratch.path())
      .check_out(revision, directory, input.submodules ? git::Submodules::Fetch : git::Submodules::Skip);
  const auto adopt = [&](const fs::path& file, const struct stat& status) {
    return store_.contents().adopt(file, status.st_size);
  };
  const auto without_git = [&](const std::string& path, bool /*is_directory*/) {
    return input.keep_git_dir || RootPath(path).name() != ".git" ? store::Visit::Take : store::Visit::Skip;
  };
  return with_git_modes(
      *store::scan(directory, {.of = store::ScanOf::Context, .take = adopt, .filter = without_git}));
}

StepInput RemoteFetcher::check_out(const plan::GitInput& input) {
  const std::string shown = redacted_url(input.remote);
  const git::GitRevision revision = revisions_[Digest::of(input.remote + "#" + input.ref)].get([&] {
    const TempDir scratch = store_.scratch();
    return git::GitRemote(settings_, input.remote, git_access(input.remote), scratch.path())
        .resolve(input.ref);
  });
  if (!revision.commit.starts_with(input.commit) && !revision.tag_object.starts_with(input.commit)) {
    throw Error(Fault::Step, fmt::format("{} of {} is the commit {}, not {}", quote(input.ref), quote(shown),
                                         revision.commit, input.commit))
        .remedy("if it was meant to move, and you trust it, put the new commit in the checksum");
  }
  KeyHasher hash("commit");
  hash.add("commit", revision.commit).add("submodules", input.submodules ? 1 : 0);
  if (input.keep_git_dir)
    hash.add("remote", Url(input.remote).without_credentials()).add("ref", revision.ref);
  const Digest key = hash.finish();
  const auto load = [this, input, revision, key, shown] {
    image::NodePtr directory =
        image::find(remembered(key, [&] { return clone(input, revision); }), RootPath(input.directory));
    if (directory && directory->is_directory()) return std::vector<SelectedFile>{{"", std::move(directory)}};
    throw Error(Fault::Step, fmt::format("{} has no directory {} at {}", quote(shown), quote(input.directory),
                                         revision.commit))
        .remedy("write the directory's path from the top of the repository");
  };
  return {.digest = KeyHasher("checkout").add("clone", key).add("folder", input.directory).finish(),
          .load = load,
          .subject = "the commit of " + shown};
}

}  // namespace slipway::engine
