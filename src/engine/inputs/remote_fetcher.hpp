#pragma once

#include <functional>
#include <string>

#include "engine/inputs/context_directory.hpp"
#include "engine/inputs/selection.hpp"
#include "engine/options.hpp"
#include "git/remote.hpp"
#include "net/client.hpp"
#include "plan/graph.hpp"

namespace slipway::engine {

// Files from URLs and git repositories. The store remembers each, and what is pinned by a checksum or a whole
// commit is fetched only if it is loaded. Safe across threads.
class RemoteFetcher {
 public:
  RemoteFetcher(store::Store& store, const site::Settings& settings, const Options& options)
      : store_(store), settings_(settings), options_(options), client_(settings) {}

  // One file. With DryRun::Yes, one that would have to be downloaded to be known throws Undecided.
  StepInput download(const plan::UrlInput& input, DryRun dry_run);
  // One directory.
  StepInput check_out(const plan::GitInput& input);

 private:
  image::NodePtr fetch(const plan::UrlInput& input, DryRun dry_run);
  image::NodePtr receive(net::Response& response, const plan::UrlInput& input);
  image::NodePtr clone(const plan::GitInput& input, const git::GitRevision& revision);
  std::string authorization(const std::string& url) const;
  git::GitAccess git_access(const std::string& remote) const;
  // The tree that the store has under `key`, else the one that `make` gives, which it then has.
  image::NodePtr remembered(const Digest& key, const std::function<image::NodePtr()>& make);

  store::Store& store_;
  const site::Settings& settings_;
  const Options& options_;
  net::Client client_;
  PerKey<Digest, Once<image::NodePtr>> trees_;
  PerKey<Digest, Once<git::GitRevision>> revisions_;  // so that a branch is one commit throughout a build
};

}  // namespace slipway::engine
