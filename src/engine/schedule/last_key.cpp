// Records each step's latest cache key, and compares that key with the current key to explain a cache miss.

#include "engine/schedule/last_key.hpp"

#include <optional>

#include "engine/schedule/step_cache.hpp"

namespace slipway::engine {
namespace {

// The word "slot" is hashed into the names of stored records, and must not change.
Digest last_key_record_name(const std::string& project, const std::string& stage, size_t step_number) {
  return KeyHasher("slot").add("project", project).add("stage", stage).add("step", step_number).finish();
}

}  // namespace

LastKey::LastKey(store::Store& store, const std::string& project, const std::string& stage,
                 size_t step_number)
    : store_(store), record_name_(last_key_record_name(project, stage, step_number)) {}

bool LastKey::exists() const { return store_.index().has(store::RecordKind::LastKey, record_name_.bytes()); }

void LastKey::remember(const Digest& key) const {
  // Reading first spares an unchanged build a write for each step.
  store::Index& index = store_.index();
  if (index.get(store::RecordKind::LastKey, record_name_.bytes()) == key.bytes()) return;
  index.put(store::RecordKind::LastKey, record_name_.bytes(), key.bytes());
}

std::vector<std::string> LastKey::reasons_to_run(const Digest& key, const KeyInputs& key_inputs) const {
  store::Index& index = store_.index();
  const std::optional<std::string> last_key = index.get(store::RecordKind::LastKey, record_name_.bytes());
  if (!last_key) return {kNeverBuiltReason};
  if (*last_key != key.bytes()) return key_inputs.changes_since(store_, Digest::from_bytes(*last_key));

  // The key is unchanged, and yet the cache has no usable result.
  if (index.has(store::RecordKind::Step, resumed_key(key).bytes())) {
    return {"the last result was resumed, and only --resume reuses such a result"};
  }
  return {"the last result was evicted from the cache"};
}

}  // namespace slipway::engine
