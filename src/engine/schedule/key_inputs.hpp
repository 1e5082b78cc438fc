#pragma once

// Why a step runs. A key says only that something differs, so a step's inputs are also kept one by one, under
// names that people understand, and compared with those of the step that had its place in the last build.
// Nothing here decides what is cached.

#include <map>
#include <string>
#include <vector>

#include "engine/inputs/selection.hpp"
#include "store/store.hpp"

namespace slipway::engine {

constexpr const char* kInstructionFact = "the instruction";
constexpr const char* kStartFact = "what the steps before it gave";
constexpr const char* kBaseFact = "the base image";

class KeyInputs {
 public:
  // Only the digest of `value` is kept. `shown` stands for it in messages.
  void add(const std::string& subject, std::string_view value, std::string shown = {});
  void add(const StepInput& files);

  // Keeps them for the step with this key.
  void save(store::Store& store, const Digest& key) const;
  // What differs from those of the step with this key: at least one phrase.
  std::vector<std::string> changes_since(store::Store& store, const Digest& key) const;

 private:
  struct Fact {
    Digest value;
    std::string shown;
    image::NodePtr files;  // to name those that changed
  };

  std::map<std::string, Fact> key_inputs_;
};

// A resumed result is cached apart from a clean one.
inline Digest resumed_key(const Digest& key) { return KeyHasher("resumed").add("step", key).finish(); }

// A step's place in a project: the memory of which key it had last.
class LastKey {
 public:
  LastKey(store::Store& store, const std::string& project, const std::string& stage, size_t step);
  void remember(const Digest& key) const;
  bool is_new() const { return !store_.index().has(store::RecordKind::LastKey, name_.bytes()); }
  // For a step that is not in the cache.
  std::vector<std::string> why_it_runs(const Digest& key, const KeyInputs& key_inputs) const;

 private:
  store::Store& store_;
  Digest name_;
};

}  // namespace slipway::engine
