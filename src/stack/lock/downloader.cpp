// Downloads a URL to a temporary file and computes its SHA-256, for the lock file. The login comes from the
// URL of the configured Python index or from the user's .netrc.

#include "stack/lock/downloader.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <memory>

#include "base/environment.hpp"
#include "base/stream.hpp"
#include "base/text_file.hpp"
#include "base/url.hpp"
#include "base/url_masking.hpp"
#include "image/compression.hpp"

namespace slipway::stack {
namespace {

// The text of the user's .netrc file, or an empty string if there is no such file.
std::string read_users_netrc() {
  const std::string home = environment_variable("HOME").value_or("");
  const std::string path = environment_variable("NETRC").value_or(home + "/.netrc");
  if (!is_file(path)) return "";
  return decode_text(read_file(path), path);
}

// A download from the host of the site's Python index uses that index's credentials.
// Other downloads use .netrc.
net::Request request_with_login(const std::string& url, const site::Settings& settings) {
  const Url index(settings.python_index);
  Url target(url);
  if (target.host == index.host && !index.credentials.empty()) {
    target.credentials = index.credentials;
    return {.url = target.str()};
  }
  return {.url = target.without_credentials(), .netrc = read_users_netrc()};
}

// Copies a stream into a file, and returns the SHA-256 of the copied bytes.
std::string copy_and_hash(Reader& source, FileWriter& file) {
  HashingReader hashing_source(source);
  copy(hashing_source, file);
  return hashing_source.finish().hex();
}

}  // namespace

Download Downloader::download(const std::string& url, ContentEncoding encoding) {
  report_progress_("download " + display_url(url));
  net::Response response = client_.download(request_with_login(url, settings_));
  if (!response.ok()) {
    const Fault fault = response.is_transient() ? Fault::Host : Fault::Input;
    throw Error(fault, fmt::format("cannot download {}: the server says {}", display_url(url),
                                   response.status_text()))
        .remedy("check the URL");
  }

  const fs::path path = scratch_.path() / "download";
  FileWriter file(Fd::open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600));
  if (encoding == ContentEncoding::Decode && response.is_gzip_encoded()) {
    const std::unique_ptr<Reader> decoded_body = image::decompress(*response.body);
    return {.file = path, .sha256 = copy_and_hash(*decoded_body, file)};
  }
  return {.file = path, .sha256 = copy_and_hash(*response.body, file)};
}

}  // namespace slipway::stack
