#pragma once

// Looks up users and groups in the /etc/passwd and /etc/group of a root file system.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::image {

struct Owner {
  uint32_t uid = 0;
  uint32_t gid = 0;
};

// The ids with which a process runs.
struct Identity {
  uint32_t uid = 0;
  uint32_t gid = 0;
  std::vector<uint32_t> groups;  // the primary group, and the supplementary groups
};

struct OwnerLookup {
  Owner owner;
  std::vector<std::string> unknown_names;  // the user or group names for which `owner` has a fallback
};

// An argument called `user_and_group` has the form "user[:group]". Each part is a name or a numeric id.
class Accounts {
 public:
  // The arguments are the texts of the two files.
  Accounts(std::string_view passwd, std::string_view group);

  // The identity of a process, for USER. Empty text means root. An unknown name is an error of the step.
  // Without a group, the process gets the user's primary group and supplementary groups.
  Identity user(const std::string& user_and_group) const;

  bool has_name(uint32_t uid) const;

  // The user's home directory, or "/" if the user has none.
  std::string home(uint32_t uid) const;

  // The owner of files, for --chown. A numeric uid without a group serves as the gid too.
  // As in BuildKit, an unknown user falls back to root, and an unknown group to the user's primary group.
  OwnerLookup owner(const std::string& user_and_group) const;

 private:
  // The lines of a file, each split at its colons.
  using Table = std::vector<std::vector<std::string>>;

  Table users_;
  Table groups_;
};

}  // namespace slipway::image
