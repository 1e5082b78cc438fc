// Looks up users and groups in the /etc/passwd and /etc/group of a root file system.
//
// The lines of the two files have these columns:
//   /etc/passwd   name:password:uid:primary gid:comment:home:shell
//   /etc/group    name:password:gid:member,member,...

#include "image/accounts.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::image {
namespace {

using AccountRow = std::vector<std::string>;
using AccountTable = std::vector<AccountRow>;

constexpr size_t kNameColumn = 0;
constexpr size_t kIdColumn = 2;
constexpr size_t kPrimaryGroupColumn = 3;  // of /etc/passwd
constexpr size_t kHomeColumn = 5;          // of /etc/passwd
constexpr size_t kMembersColumn = 3;       // of /etc/group

// Skips comments, and lines without an id. Short rows are padded, so that all the columns above exist.
AccountTable read_account_table(std::string_view text) {
  AccountTable table;
  for (const std::string& line : split(text, '\n')) {
    AccountRow row = split(trim(line), ':');
    if (row.size() <= kIdColumn || row[kNameColumn].starts_with('#')) continue;
    if (row.size() <= kHomeColumn) row.resize(kHomeColumn + 1);
    table.push_back(std::move(row));
  }
  return table;
}

// A column that is not a number counts as 0.
uint32_t id_in_column(const AccountRow& row, size_t column) {
  return parse_number<uint32_t>(row[column]).value_or(0);
}

// Returns the first matching row, or null.
const AccountRow* find_account(const AccountTable& table, const std::string& name_or_id) {
  const std::optional<uint32_t> id = parse_number<uint32_t>(name_or_id);
  for (const AccountRow& row : table) {
    if (id && parse_number<uint32_t>(row[kIdColumn]) == id) return &row;
    if (!id && row[kNameColumn] == name_or_id) return &row;
  }
  return nullptr;
}

// A numeric id and the name "root" need no row in the table.
std::optional<uint32_t> find_account_id(const AccountTable& table, const std::string& name_or_id) {
  if (const std::optional<uint32_t> id = parse_number<uint32_t>(name_or_id)) return id;
  if (const AccountRow* row = find_account(table, name_or_id)) return id_in_column(*row, kIdColumn);
  if (name_or_id == "root") return 0;
  return std::nullopt;
}

// `kind` is "user" or "group". The remedy makes the command's name from that word: useradd or groupadd.
uint32_t require_account_id(const AccountTable& table, const std::string& name_or_id,
                            const std::string& kind) {
  if (const std::optional<uint32_t> id = find_account_id(table, name_or_id)) return *id;

  std::vector<std::string> known_names;
  for (const AccountRow& row : table) known_names.push_back(row[kNameColumn]);
  const std::string advice =
      "create the " + kind + " in an earlier step with " + kind + "add, or give a numeric id";
  throw Error(Fault::Step, "the image has no " + kind + " " + quote(name_or_id))
      .remedy(suggest(name_or_id, known_names, advice));
}

bool is_group_member(const AccountRow& group, const std::string& user_name) {
  const std::vector<std::string> members = split(group[kMembersColumn], ',');
  return std::ranges::find(members, user_name) != members.end();
}

}  // namespace

Accounts::Accounts(std::string_view passwd, std::string_view group)
    : users_(read_account_table(passwd)), groups_(read_account_table(group)) {}

bool Accounts::has_name(uint32_t uid) const { return find_account(users_, std::to_string(uid)) != nullptr; }

Identity Accounts::user(const std::string& user_and_group) const {
  const auto [user_part, group_part] = cut(user_and_group, ':');
  const std::string name_or_id = user_part.empty() ? "0" : user_part;
  const uint32_t uid = require_account_id(users_, name_or_id, "user");

  if (group_part && !group_part->empty()) {
    const uint32_t gid = require_account_id(groups_, *group_part, "group");
    return {.uid = uid, .gid = gid, .groups = {gid}};
  }

  // A user without a line in /etc/passwd is in the group root.
  const AccountRow* account = find_account(users_, name_or_id);
  if (account == nullptr) return {.uid = uid, .gid = 0, .groups = {0}};

  const uint32_t primary_gid = id_in_column(*account, kPrimaryGroupColumn);
  Identity user{.uid = uid, .gid = primary_gid, .groups = {primary_gid}};
  for (const AccountRow& group : groups_) {
    const uint32_t gid = id_in_column(group, kIdColumn);
    if (gid != primary_gid && is_group_member(group, (*account)[kNameColumn])) user.groups.push_back(gid);
  }
  return user;
}

std::string Accounts::home(uint32_t uid) const {
  const AccountRow* account = find_account(users_, std::to_string(uid));
  if (account == nullptr || (*account)[kHomeColumn].empty()) return "/";
  return (*account)[kHomeColumn];
}

OwnerLookup Accounts::owner(const std::string& user_and_group) const {
  OwnerLookup lookup;
  const auto id_or = [&](const Table& table, const std::string& name_or_id, uint32_t fallback) -> uint32_t {
    if (name_or_id.empty()) return 0;
    if (const std::optional<uint32_t> id = find_account_id(table, name_or_id)) return *id;
    lookup.unknown_names.push_back(name_or_id);
    return fallback;
  };

  const auto [user_part, group_part] = cut(user_and_group, ':');
  Owner& owner = lookup.owner;
  owner.uid = id_or(users_, user_part, 0);

  // Only a user who is given by name gets the primary group from /etc/passwd.
  owner.gid = owner.uid;
  const bool is_named = !parse_number<uint32_t>(user_part);
  const AccountRow* account = find_account(users_, user_part);
  if (is_named && account != nullptr) owner.gid = id_in_column(*account, kPrimaryGroupColumn);

  if (group_part) owner.gid = id_or(groups_, *group_part, owner.gid);
  return lookup;
}

}  // namespace slipway::image
