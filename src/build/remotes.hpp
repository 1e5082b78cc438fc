#pragma once

#include <functional>
#include <string>

#include "build/context_folder.hpp"
#include "build/options.hpp"
#include "build/selection.hpp"
#include "net/client.hpp"
#include "plan/graph.hpp"
#include "site/git.hpp"

namespace slipway::build {

// Files from URLs and git repositories. The store remembers each, and what is pinned by a checksum or a whole
// commit is fetched only if it is loaded. Safe across threads.
class Remotes {
 public:
  Remotes(store::Store& store, const site::Settings& settings, const Options& options)
      : store_(store), settings_(settings), options_(options), client_(settings) {}

  // One file. With Reading::HashOnly, one that would have to be downloaded to be known throws Undecided.
  Taken download(const plan::UrlInput& input, Reading reading);
  // One folder.
  Taken check_out(const plan::GitInput& input);

 private:
  image::NodePtr fetch(const plan::UrlInput& input, Reading reading);
  image::NodePtr receive(net::Response& response, const plan::UrlInput& input);
  image::NodePtr clone(const plan::GitInput& input, const site::GitRevision& revision);
  std::string authorization(const std::string& url) const;
  site::GitAccess git_access(const std::string& remote) const;
  // The tree that the store has under `key`, else the one that `make` gives, which it then has.
  image::NodePtr remembered(const Digest& key, const std::function<image::NodePtr()>& make);

  store::Store& store_;
  const site::Settings& settings_;
  const Options& options_;
  net::Client client_;
  PerKey<Digest, Once<image::NodePtr>> trees_;
  PerKey<Digest, Once<site::GitRevision>> revisions_;  // so that a branch is one commit throughout a build
};

}  // namespace slipway::build
