#pragma once

// Downloads a file in order to record its SHA-256 in the lock file. The file is a source archive, the signing
// key of a package repository, or a file that is to be added to an image.

#include <string>
#include <utility>

#include "base/files.hpp"
#include "net/client.hpp"
#include "stack/lock/locker.hpp"

namespace slipway::stack {

// Object stores may send "Content-Encoding: gzip" even though the client did not ask for it.
// The recorded hash must be the hash of the bytes that the build will see, and that depends on who downloads.
enum class ContentEncoding {
  Decode,  // as a Dockerfile's ADD does
  Keep,    // as Python's installers do
};

struct Download {
  fs::path file;  // the next download overwrites this file
  std::string sha256;
};

class Downloader {
 public:
  Downloader(const site::Settings& settings, ProgressCallback report_progress)
      : settings_(settings), report_progress_(std::move(report_progress)), client_(settings) {}

  // A permanent HTTP error such as 404 is an input error. A transient HTTP error is an error of the host.
  Download download(const std::string& url, ContentEncoding encoding);

 private:
  const site::Settings& settings_;
  ProgressCallback report_progress_;
  net::Client client_;
  TempDir scratch_;
};

}  // namespace slipway::stack
