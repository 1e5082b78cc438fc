// Expands a stack's [matrix] into one TOML document for each combination of values.

#include "stack/read/matrix.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <set>

#include "base/files.hpp"
#include "base/text.hpp"
#include "stack/read/overlay.hpp"
#include "stack/read/values.hpp"

namespace slipway::stack {
namespace {

// Every command reads and renders every combination, and a slip can multiply the axes without bound.
constexpr size_t kMostCombinations = 256;

bool is_exclusion_list(const TomlValue& member) { return member.key() == "exclude" && !member.is_table(); }

// The name becomes a part of stage names and of tags.
std::string read_value_name(const TomlValue& value) {
  std::string name = lower(value.key());
  const bool is_valid =
      !name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") == std::string::npos;
  if (is_valid) return name;
  throw value.key_error(quote(value.key()) + " cannot be a part of a target's name")
      .remedy("use letters, digits, -, _ and .");
}

void check_axis(const TomlValue& axis) {
  const std::string example =
      fmt::format(R"(write [matrix.{}], and below it a line such as hopper = {{ gpus = ["h100"] }})",
                  printable(axis.key()));
  if (!axis.is_table())
    throw axis.error("an axis of the matrix must be a table of named values").remedy(example);
  if (axis.members().empty()) throw axis.key_error("this axis has no value").remedy(example);

  for (const TomlValue& value : axis.members()) {
    if (!value.is_table()) {
      throw value.error("a value of the matrix must be a table of the stack's keys").remedy(example);
    }
    for (const TomlValue& member : value.members()) {
      if (member.key() == "matrix" || member.key() == "schema") {
        throw member.key_error(member.key() + " cannot vary within a matrix")
            .remedy("move the key to the top of the stack");
      }
      // TOML reads the key 3.12 as the table 12 within the table 3.
      if (parse_number<unsigned>(member.key())) {
        const std::string name = value.key() + "." + member.key();
        throw value.key_error("the dot in " + printable(name) + " makes a table")
            .remedy("write " + quote(name) + ", with the quotes");
      }
    }
  }
}

std::vector<Combination> combine_with_axis(const std::vector<Combination>& combinations,
                                           const TomlValue& axis) {
  check_axis(axis);
  if (combinations.size() * axis.members().size() > kMostCombinations) {
    throw axis
        .key_error(fmt::format("with this axis, the matrix has more than {} combinations", kMostCombinations))
        .remedy("divide the family among several stacks");
  }

  std::vector<Combination> extended;
  std::set<std::string> names;
  for (const Combination& combination : combinations) {
    for (const TomlValue& value : axis.members()) {
      Combination next{.values = combination.values, .document = lay_over_stack(combination.document, value)};
      next.values.push_back(read_value_name(value));
      if (!names.insert(next.name()).second) {
        throw value.key_error("two combinations are both called " + next.name()).remedy("rename a value");
      }
      extended.push_back(std::move(next));
    }
  }
  return extended;
}

// A misspelt name would leave the component or the variant in the image.
void check_removals(const TomlValue& document, const TomlValue& matrix, const char* key) {
  std::vector<const TomlValue*> lists{document.find(key)};
  for (const TomlValue& axis : matrix.members()) {
    if (is_exclusion_list(axis)) continue;
    for (const TomlValue& value : axis.members()) lists.push_back(value.find(key));
  }
  std::erase_if(lists, [](const TomlValue* list) { return list == nullptr || !list->is_table(); });

  Strings names;
  std::vector<const TomlValue*> removals;
  for (const TomlValue* list : lists) {
    for (const TomlValue& entry : list->members()) {
      if (is_removal(entry)) {
        removals.push_back(&entry);
      } else {
        names.push_back(entry.key());
      }
    }
  }
  for (const TomlValue* removal : removals) {
    if (contains(names, removal->key())) continue;
    throw removal->key_error(fmt::format("[{}] has no {} to remove", key, quote(removal->key())))
        .remedy(suggest(removal->key(), names, "remove this key"));
  }
}

void apply_exclusions(const TomlValue& list, std::vector<Combination>& combinations) {
  Strings names;
  for (const Combination& combination : combinations) names.push_back(combination.name());

  for (const TomlValue* item : items_of(list)) {
    const std::string pattern = lower(read_word(*item));
    const auto matches = [&](const std::string& name) {
      return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    };
    if (std::ranges::none_of(names, matches)) {
      throw item->error(quote(pattern) + " matches no combination")
          .remedy(suggest(pattern, names, "the combinations are " + join(names, ", ")));
    }
    std::erase_if(combinations, [&](const Combination& combination) { return matches(combination.name()); });
  }
  if (combinations.empty()) throw list.error("every combination is excluded").remedy("remove a pattern");
}

}  // namespace

std::string Combination::name() const { return join(values, "-"); }

std::vector<Combination> read_combinations(const fs::path& file) {
  if (!is_file(file)) {
    throw Error(Fault::Input, "there is no stack " + quote(file.string()))
        .remedy("create a stack with slipway init");
  }
  const TomlValue document = TomlValue::read(file);
  document.expect_schema(1);

  std::vector<Combination> combinations{{.document = document}};
  const TomlValue* matrix = document.find("matrix");
  if (matrix == nullptr) return combinations;
  combinations.front().document.erase("matrix");

  for (const TomlValue& axis : matrix->members()) {
    if (!is_exclusion_list(axis)) combinations = combine_with_axis(combinations, axis);
  }
  for (const char* key : kListsOfTables) check_removals(document, *matrix, key);
  for (Combination& combination : combinations)
    combination.document = without_removed_entries(combination.document);
  for (const TomlValue& member : matrix->members()) {
    if (is_exclusion_list(member)) apply_exclusions(member, combinations);
  }
  return combinations;
}

std::string target_in_combination(const std::string& target, const std::string& combination) {
  if (combination.empty()) return target;
  return target + "-" + combination;
}

}  // namespace slipway::stack
