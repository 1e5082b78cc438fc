// The part of RemoteFetcher that downloads a file from a URL.
// The class is declared in engine/inputs/remote_fetcher.hpp.
//
// A download is cached in one of two ways:
//   - With --checksum, the checksum is the key. A cached file is used without asking the server.
//   - Otherwise the URL is the key, and the record also holds the response's ETag. The next build sends that
//     ETag in an If-None-Match header, and the server answers "304 Not Modified" if the file is unchanged.
//
// Last-Modified is never trusted to show that a file is unchanged.
// That header counts only whole seconds, and mirrors set its value as they please.

#include <fcntl.h>
#include <fmt/core.h>

#include <vector>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/units.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "engine/inputs/remote_fetcher.hpp"
#include "image/compression.hpp"
#include "net/address.hpp"

namespace slipway::engine {
namespace {

// The root of a stored tree must be a directory. A download is stored as a tree with one file at this path.
const RootPath kDownloadPathInTree("/file");
constexpr uint16_t kDownloadedFileMode = 0600;

constexpr int kHttpNotModified = 304;
constexpr int kHttpUnauthorized = 401;
constexpr int kHttpForbidden = 403;

// The record of the latest download from a URL, in the database of the store (Slipway's local cache).
struct UrlRecord {
  std::string encoded_diff;  // a store::DiffRef, which refers to the stored tree with the file
  std::string etag;          // empty if the server sent no ETag
};

// Returns an empty record if the URL has never been downloaded.
UrlRecord read_url_record(store::Index& index, const Digest& key) {
  const std::optional<std::string> bytes = index.get(store::RecordKind::Download, key.bytes());
  if (!bytes) return {};

  Decoder in(*bytes);
  UrlRecord record;
  record.encoded_diff = in.text();
  record.etag = in.text();
  return record;
}

void write_url_record(store::Index& index, const Digest& key, const UrlRecord& record) {
  Encoder out;
  out.text(record.encoded_diff).text(record.etag);
  index.put(store::RecordKind::Download, key.bytes(), out.bytes());
}

// "https://host/a/my%20file.txt?x=1" gives "my file.txt".
std::string file_name_in_url(const std::string& url) {
  std::string name = RootPath(percent_decoded(Url(url).path)).name();
  if (name.empty()) return "__unnamed__";
  return name;
}

// A server that ignores If-None-Match sends the whole file again, but its ETag still shows the match.
bool confirms_etag(const net::Response& response, const std::string& etag) {
  if (etag.empty()) return false;
  if (response.status == kHttpNotModified) return true;
  return response.ok() && response.header("ETag") == etag;
}

std::string remedy_for_http_status(const net::Response& response, const std::string& url) {
  if (response.status == kHttpUnauthorized || response.status == kHttpForbidden) {
    return "give a token with --secret id=HTTP_AUTH_TOKEN_" + net::Origin::of(url).host + ",env=VARIABLE";
  }
  if (response.is_transient()) return "try again later";
  return "check the URL";
}

Error download_error(const net::Response& response, const std::string& url) {
  const Fault fault = response.is_transient() ? Fault::Host : Fault::Step;
  const std::string cause =
      fmt::format("cannot download {}: the server says {}", display_url(url), response.status_text());
  return Error(fault, cause).remedy(remedy_for_http_status(response, url));
}

UnknownInDryRun download_needed(const std::string& url) {
  return UnknownInDryRun(display_url(url) + " must be downloaded to see whether the file has changed");
}

// Returns the number of bytes written.
uint64_t write_decoded_body(net::Response& response, Writer& file) {
  // Object stores send "Content-Encoding: gzip" even though the request does not ask for compression.
  // BuildKit decompresses such a response, so users' checksums are checksums of the decompressed file.
  if (response.is_gzip_encoded()) return copy(*image::decompress(*response.body), file);
  return copy(*response.body, file);
}

void verify_download_checksum(const plan::UrlInput& input, const Digest& content) {
  if (!input.checksum || content == *input.checksum) return;
  throw Error(Fault::Step, fmt::format("{} has the checksum {}, not {}", display_url(input.url),
                                       content.str(), input.checksum->str()))
      .remedy("if the file was meant to change, and you trust the new file, put its checksum in --checksum");
}

}  // namespace

StepInput RemoteFetcher::download(const plan::UrlInput& input, DryRun dry_run) {
  const std::string name = file_name_in_url(input.url);
  const auto load_file = [this, input, dry_run] {
    return image::find(load_download(input, dry_run), kDownloadPathInTree);
  };

  // Without a checksum, only the file itself can give the digest for the step's cache key.
  const Digest content = input.checksum ? *input.checksum : load_file()->info.content;
  const auto load = [name, load_file] {
    return std::vector<SelectedFile>{{.name = name, .node = load_file()}};
  };
  return {.digest = KeyHasher("download").add("name", name).add("content", content).finish(),
          .load = load,
          .subject = display_url(input.url)};
}

// Returns a tree with the file at kDownloadPathInTree, from memory, from the store or from the server.
image::NodePtr RemoteFetcher::load_download(const plan::UrlInput& input, DryRun dry_run) {
  const auto ask_server = [&] { return download_if_changed(input, dry_run); };
  if (!input.checksum) return trees_[Digest::of(input.url)].get(ask_server);

  const Digest checksum_key = KeyHasher("checksum").add("content", *input.checksum).finish();
  return load_or_fetch(checksum_key, ask_server);
}

image::NodePtr RemoteFetcher::download_if_changed(const plan::UrlInput& input, DryRun dry_run) {
  const Digest url_key = KeyHasher("url").add("address", input.url).finish();

  // With a checksum, the URL's previous download is ignored, because that file may have another checksum.
  UrlRecord previous;
  if (!input.checksum) previous = read_url_record(store_.index(), url_key);
  if (dry_run == DryRun::Yes && previous.etag.empty()) throw download_needed(input.url);

  net::Headers headers;
  if (!previous.etag.empty()) headers.emplace_back("If-None-Match", previous.etag);
  const std::string authorization = http_authorization(input.url);
  if (!authorization.empty()) headers.emplace_back("Authorization", authorization);

  net::Response response = client_.get(input.url, headers);
  if (confirms_etag(response, previous.etag)) {
    return store_.diffs().load(store::DiffRef::decode(previous.encoded_diff));
  }
  if (!response.ok()) throw download_error(response, input.url);
  if (dry_run == DryRun::Yes) throw download_needed(input.url);

  image::NodePtr tree = store_response_body(response, input);
  const UrlRecord record{.encoded_diff = store_.diffs().save(tree).encode(),
                         .etag = response.header("ETag").value_or("")};
  write_url_record(store_.index(), url_key, record);
  return tree;
}

image::NodePtr RemoteFetcher::store_response_body(net::Response& response, const plan::UrlInput& input) {
  const TempDir scratch = store_.scratch();
  const fs::path path = scratch.path() / "download";
  FileWriter file(Fd::open(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
  const uint64_t size = write_decoded_body(response, file);

  const Digest content = store_.contents().adopt(path, size);
  verify_download_checksum(input, content);

  const int64_t mtime = response.last_modified().value_or(0) * kNanosecondsPerSecond;
  image::TreeEditor tree;
  tree.put(kDownloadPathInTree, image::make_node({.type = image::FileType::Regular,
                                                  .mode = kDownloadedFileMode,
                                                  .mtime = mtime,
                                                  .size = size,
                                                  .content = content}));
  return tree.finish();
}

// The value of the Authorization header, or an empty string if no build secret is for the URL's host.
std::string RemoteFetcher::http_authorization(const std::string& url) const {
  const std::string host = net::Origin::of(url).host;

  const std::optional<std::string> header = find_secret("HTTP_AUTH_HEADER_" + host);
  if (header) return *header;

  const std::optional<std::string> token = find_secret("HTTP_AUTH_TOKEN_" + host);
  if (token) return "Bearer " + *token;
  return "";
}

}  // namespace slipway::engine
