#include "engine/schedule/key_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "store/encoding.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::engine {
namespace {

// Each changed file, as "PATH changed". Times do not count, and neither does a directory's content twice.
void list_changes(const image::Node& before, const image::Node& after, const std::string& prefix,
                  std::vector<std::string>& changes) {
  for (const auto& entry : before.children) {
    if (!after.child(entry.first)) changes.push_back(quote(prefix + entry.first) + " is gone");
  }
  for (const auto& [name, node] : after.children) {
    const image::NodePtr old = before.child(name);
    const std::string path = quote(prefix + name);
    if (!old) {
      changes.push_back(path + " is new");
    } else if (old->info.type != node->info.type || old->info.content != node->info.content ||
               old->info.target != node->info.target) {
      changes.push_back(path + " changed");
    } else {
      if (old->info.mode != node->info.mode) changes.push_back("the mode of " + path + " changed");
      list_changes(*old, *node, prefix + name + "/", changes);
    }
  }
}

std::vector<std::string> at_most_a_few(std::vector<std::string> phrases) {
  constexpr size_t kMostPhrases = 5;
  if (phrases.size() <= kMostPhrases) return phrases;
  const size_t more = phrases.size() - (kMostPhrases - 1);
  phrases.resize(kMostPhrases - 1);
  phrases.push_back(fmt::format("{} more changes", more));
  return phrases;
}

}  // namespace

void KeyInputs::add(const std::string& subject, std::string_view value, std::string shown) {
  key_inputs_[subject] = {Digest::of(value), std::move(shown), nullptr};
}

void KeyInputs::add(const StepInput& files) {
  add(files.subject, files.digest.bytes());
  if (!files.is_loaded) return;
  auto tree = std::make_shared<image::Node>();
  for (const auto& [name, node] : files.load()) {
    if (name.empty()) {
      tree->children.insert(node->children.begin(), node->children.end());
    } else {
      tree->children.emplace(name, node);
    }
  }
  key_inputs_[files.subject].files = tree;
}

void KeyInputs::save(store::Store& store, const Digest& key) const {
  store::Encoder record;
  record.number(key_inputs_.size());
  for (const auto& [subject, fact] : key_inputs_) {
    record.text(subject).digest(fact.value).text(fact.shown);
    record.text(fact.files ? store::encode_tree(*fact.files) : "");
  }
  store.index().put(store::RecordKind::KeyInputs, key.bytes(), record.bytes());
}

std::vector<std::string> KeyInputs::changes_since(store::Store& store, const Digest& key) const {
  const auto known = store.index().get(store::RecordKind::KeyInputs, key.bytes());
  if (!known) return {"it differs from the last build's step"};
  std::map<std::string, std::vector<std::string>> changes;
  for (const auto& entry : key_inputs_) changes[entry.first] = {entry.first + " is new"};
  store::Decoder record(*known);
  for (uint64_t left = record.number(); left > 0; --left) {
    const std::string subject(record.text());
    const Digest value = record.digest();
    const std::string shown(record.text());
    const std::string_view files = record.text();
    std::vector<std::string>& said = changes[subject] = {};
    const auto found = key_inputs_.find(subject);
    if (found == key_inputs_.end()) {
      said = {subject + " is gone"};
    } else if (const Fact& fact = found->second; fact.value != value) {
      if (fact.files && !files.empty()) list_changes(*store::decode_tree(files), *fact.files, "", said);
      if (said.empty())
        said = {subject + " changed" + (shown.empty() ? "" : " from " + shown + " to " + fact.shown)};
    }
  }
  // Each of these brings other changes with it.
  for (const char* cause : {kBaseFact, kInstructionFact}) {
    if (!changes[cause].empty()) return changes[cause];
  }
  std::vector<std::string> phrases;
  for (const auto& entry : changes) phrases.insert(phrases.end(), entry.second.begin(), entry.second.end());
  if (phrases.empty()) return {"a flag or a variable of the instruction changed"};
  return at_most_a_few(std::move(phrases));
}

LastKey::LastKey(store::Store& store, const std::string& project, const std::string& stage, size_t step)
    : store_(store),
      name_(KeyHasher("slot").add("project", project).add("stage", stage).add("step", step).finish()) {}

void LastKey::remember(const Digest& key) const {
  if (store_.index().get(store::RecordKind::LastKey, name_.bytes()) != key.bytes())
    store_.index().put(store::RecordKind::LastKey, name_.bytes(), key.bytes());
}

std::vector<std::string> LastKey::why_it_runs(const Digest& key, const KeyInputs& key_inputs) const {
  const auto last = store_.index().get(store::RecordKind::LastKey, name_.bytes());
  if (!last) return {"it has not been built before"};
  if (*last == key.bytes() && store_.index().has(store::RecordKind::Step, resumed_key(key).bytes()))
    return {"its last result was resumed, and only --resume takes that"};
  if (*last == key.bytes()) return {"its result was evicted from the cache"};
  return key_inputs.changes_since(store_, Digest::from_bytes(*last));
}

}  // namespace slipway::engine
