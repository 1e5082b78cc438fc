#pragma once

// Fetches files from URLs and from git repositories, for ADD and for remote build contexts.
//
// Everything fetched is cached in the store, Slipway's local data directory.
// A checksum or a full commit hash identifies an input without any network access.
// Such an input is fetched only when StepInput::load() is called, so a cached step never fetches it.

#include <functional>
#include <optional>
#include <string>

#include "base/digest.hpp"
#include "base/once.hpp"
#include "engine/inputs/dry_run.hpp"
#include "engine/inputs/selection.hpp"
#include "engine/options.hpp"
#include "git/remote.hpp"
#include "image/tree.hpp"
#include "net/client.hpp"
#include "plan/graph.hpp"
#include "site/settings.hpp"
#include "store/store.hpp"

namespace slipway::engine {

// Thread-safe. Stages that need the same input share a single fetch.
// The fetcher must outlive every StepInput that it returns.
class RemoteFetcher {
 public:
  RemoteFetcher(store::Store& store, const site::Settings& settings, const Options& options)
      : store_(store), settings_(settings), options_(options), client_(settings) {}

  // Returns an input with one file, which is named after the last component of the URL's path.
  // A dry run downloads no content, and throws UnknownInDryRun if the content would be needed.
  StepInput download(const plan::UrlInput& input, DryRun dry_run);

  // Returns an input with one directory, which is the repository's root or the requested subdirectory.
  StepInput check_out(const plan::GitInput& input);

 private:
  // Shared by downloads and checkouts, in remote_fetcher.cpp.

  // Returns the tree that the store has under `key`. On a miss, calls `fetch` and stores the result.
  image::NodePtr load_or_fetch(const Digest& key, const std::function<image::NodePtr()>& fetch);
  // The value of a --secret, without surrounding whitespace. Unset if the build has no secret with this id.
  std::optional<std::string> find_secret(const std::string& id) const;

  // Downloads, in url_download.cpp.

  image::NodePtr load_download(const plan::UrlInput& input, DryRun dry_run);
  image::NodePtr download_if_changed(const plan::UrlInput& input, DryRun dry_run);
  image::NodePtr store_response_body(net::Response& response, const plan::UrlInput& input);
  std::string http_authorization(const std::string& url) const;

  // Checkouts, in git_checkout.cpp.

  git::GitRevision resolve_revision(const plan::GitInput& input);
  image::NodePtr load_checkout(const plan::GitInput& input, const git::GitRevision& revision);
  image::NodePtr clone(const plan::GitInput& input, const git::GitRevision& revision);
  git::GitAccess git_credentials(const std::string& remote) const;

  store::Store& store_;
  const site::Settings& settings_;
  const Options& options_;
  net::Client client_;

  // Each tree is loaded once, and each ref is resolved once.
  // All steps of a build therefore see the same files, even if a URL or a branch changes meanwhile.
  PerKey<Digest, Once<image::NodePtr>> trees_;
  PerKey<Digest, Once<git::GitRevision>> revisions_;
};

}  // namespace slipway::engine
