#pragma once

// Short names for a list and a map of strings, and helpers that search and extend lists and maps.

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <unordered_set>
#include <vector>

namespace slipway::stack {

using Strings = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

// Whether an item of `list` equals `value`. With a `projection`, projection(item) is compared.
template <class Item, class Value, class Projection = std::identity>
bool contains(const std::vector<Item>& list, const Value& value, Projection projection = {}) {
  return std::ranges::find(list, value, projection) != list.end();
}

// Appends the items that `list` does not hold yet, so the list works as a set that keeps its order.
template <class Item>
void append(std::vector<Item>& list, const std::vector<Item>& items) {
  for (const Item& item : items) {
    if (!contains(list, item)) list.push_back(item);
  }
}

// The same for lists of strings, such as requirements, which can be too long to scan for each item.
inline void append(Strings& list, const Strings& items) {
  // A few items are found faster by scanning than by building a set.
  constexpr size_t kMostScans = 16;
  if (items.size() <= kMostScans) {
    append<std::string>(list, items);
    return;
  }

  std::unordered_set<std::string> present(list.begin(), list.end());
  for (const std::string& item : items) {
    if (present.insert(item).second) list.push_back(item);
  }
}

// The value that a map has for `name`, or null.
template <class Value>
const Value* find_entry(const std::map<std::string, Value>& entries, const std::string& name) {
  const auto entry = entries.find(name);
  if (entry == entries.end()) return nullptr;
  return &entry->second;
}

}  // namespace slipway::stack
