#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "image/tree.hpp"
#include "sandbox/container.hpp"
#include "store/contents.hpp"

namespace slipway::engine {

struct Owner {
  uint32_t uid = 0;
  uint32_t gid = 0;
};

// The users and groups of a root file system. A specification is "user[:group]", by name or number.
class Accounts {
 public:
  Accounts(const image::NodePtr& tree, store::ContentStore& contents);

  // For USER; empty is root. Without a group, the user has those that the files give it. An unknown name is
  // an error of the step.
  sandbox::User user(const std::string& specification) const;

  // "/" for a user who has none.
  std::string home(uint32_t uid) const;

  // For --chown, where a number with no group is the group's number too. As in BuildKit, an unknown user is
  // root and an unknown group is the user's own; such names are added to `unknown`.
  Owner owner(const std::string& specification, std::vector<std::string>& unknown) const;

 private:
  using Table = std::vector<std::vector<std::string>>;
  Table users_;
  Table groups_;
};

}  // namespace slipway::engine
