// Lists the builds whose logs are kept, and notes when each record in Slipway's database, such as a cached
// step, was last used. The garbage collector keeps recently used records longer.
//
// The last use of a record is a separate record, of the kind Used. Its key is the used record's kind, as one
// byte, followed by that record's key. Its value is the hour since 1970, in decimal.

#include "store/gc/history.hpp"

#include <algorithm>
#include <string>

#include "base/text.hpp"
#include "store/gc/tuning.hpp"

namespace slipway::store {
namespace {

std::string use_key_of(const ItemId& record) { return static_cast<char>(record.kind) + record.key; }

int64_t current_hour() { return now() / kNanosecondsPerHour; }

}  // namespace

std::vector<uint64_t> build_numbers(const Store& store) {
  std::vector<uint64_t> numbers;
  for (const std::string& name : list_directory_if_exists(store.local() / kBuildsDirectory)) {
    if (const auto number = parse_number<uint64_t>(name)) numbers.push_back(*number);
  }
  std::ranges::sort(numbers, std::greater());
  return numbers;
}

void record_uses(Store& store) {
  const std::string hour = std::to_string(current_hour());
  std::vector<Index::Record> uses;
  for (const ItemId& pin : store.lease().pins()) {
    // A "pin" marks something as in use by this process. Pins of the kinds from Blob onwards name things that
    // are not records.
    const bool is_record = pin.kind < RecordKind::Blob;
    if (is_record) uses.push_back({.key = use_key_of(pin), .value = hour});
  }
  store.index().put_all(RecordKind::Used, uses);
}

int64_t last_use_of(Store& store, const ItemId& record) {
  const std::string value = store.index().get(RecordKind::Used, use_key_of(record)).value_or("");
  const int64_t hour = parse_number<int64_t>(value).value_or(current_hour());
  return hour * kNanosecondsPerHour;
}

ItemId record_of_use_key(std::string_view key) {
  return {.kind = static_cast<RecordKind>(key.at(0)), .key = std::string(key.substr(1))};
}

}  // namespace slipway::store
