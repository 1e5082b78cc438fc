#include "engine/run/accounts.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/tree_files.hpp"

namespace slipway::engine {
namespace {

using Row = std::vector<std::string>;

// The columns that /etc/passwd and /etc/group share, and the fourth of each.
constexpr size_t kName = 0;
constexpr size_t kId = 2;
constexpr size_t kPrimaryGroup = 3;
constexpr size_t kMembers = 3;

std::vector<Row> parse_table(const std::optional<std::string>& text) {
  std::vector<Row> rows;
  for (const auto& line : split(text.value_or(""), '\n')) {
    Row row = split(trim(line), ':');
    if (row.size() <= kId || row[kName].starts_with('#')) continue;
    row.resize(std::max<size_t>(row.size(), kMembers + 1));
    rows.push_back(std::move(row));
  }
  return rows;
}

uint32_t id_in(const Row& row, size_t column) { return parse_number<uint32_t>(row[column]).value_or(0); }

const Row* find_row(const std::vector<Row>& table, const std::string& word) {
  const auto id = parse_number<uint32_t>(word);
  const auto found = std::ranges::find_if(table, [&](const Row& row) {
    return id ? parse_number<uint32_t>(row[kId]) == id : row[kName] == word;
  });
  return found == table.end() ? nullptr : &*found;
}

std::optional<uint32_t> id_of(const std::vector<Row>& table, const std::string& word) {
  if (const auto id = parse_number<uint32_t>(word)) return id;
  if (const Row* row = find_row(table, word)) return id_in(*row, kId);
  return word == "root" ? std::optional<uint32_t>(0) : std::nullopt;
}

uint32_t require_id(const std::vector<Row>& table, const std::string& word, const std::string& kind) {
  if (const auto id = id_of(table, word)) return *id;
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const Row& row : table) names.push_back(row[kName]);
  throw Error(Fault::Step, "the image has no " + kind + " " + quote(word))
      .remedy(suggest(word, names, "create it in an earlier step with " + kind + "add, or give its number"));
}

}  // namespace

Accounts::Accounts(const image::NodePtr& tree, store::ContentStore& contents)
    : users_(parse_table(store::read_tree_file(tree, RootPath("/etc/passwd"), contents))),
      groups_(parse_table(store::read_tree_file(tree, RootPath("/etc/group"), contents))) {}

sandbox::User Accounts::user(const std::string& specification) const {
  const auto [written, group] = cut(specification, ':');
  const std::string name = written.empty() ? "0" : written;
  const Row* row = find_row(users_, name);
  sandbox::User user{.uid = require_id(users_, name, "user"),
                     .gid = row != nullptr ? id_in(*row, kPrimaryGroup) : 0};
  const bool has_group = group && !group->empty();
  if (has_group) user.gid = require_id(groups_, *group, "group");
  user.groups.push_back(user.gid);
  if (has_group || row == nullptr) return user;
  for (const Row& candidate : groups_) {
    const std::vector<std::string> members = split(candidate[kMembers], ',');
    if (id_in(candidate, kId) != user.gid && std::ranges::find(members, (*row)[kName]) != members.end()) {
      user.groups.push_back(id_in(candidate, kId));
    }
  }
  return user;
}

std::string Accounts::home(uint32_t uid) const {
  constexpr size_t kHome = 5;
  const Row* row = find_row(users_, std::to_string(uid));
  return row != nullptr && row->size() > kHome && !(*row)[kHome].empty() ? (*row)[kHome] : "/";
}

Owner Accounts::owner(const std::string& specification, std::vector<std::string>& unknown) const {
  const auto look_up = [&](const Table& table, const std::string& word, uint32_t fallback) {
    const auto id = word.empty() ? 0 : id_of(table, word);
    if (!id) unknown.push_back(word);
    return id.value_or(fallback);
  };
  const auto [name, group] = cut(specification, ':');
  const uint32_t uid = look_up(users_, name, 0);
  const Row* row = parse_number<uint32_t>(name) ? nullptr : find_row(users_, name);
  const uint32_t own_group = row != nullptr ? id_in(*row, kPrimaryGroup) : uid;
  return {uid, group ? look_up(groups_, *group, own_group) : own_group};
}

}  // namespace slipway::engine
