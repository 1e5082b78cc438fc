#include "build/facts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "store/encoding.hpp"
#include "store/manifest.hpp"

namespace slipway::build {
namespace {

// Each changed file, as "PATH changed". Times do not count, and neither does a folder's content twice.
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

void Facts::add(const std::string& subject, std::string_view value, std::string shown) {
  facts_[subject] = {Digest::of(value), std::move(shown), nullptr};
}

void Facts::add(const Taken& files) {
  add(files.subject, files.digest.bytes());
  if (!files.at_hand) return;
  auto tree = std::make_shared<image::Node>();
  for (const auto& [name, node] : files.load()) {
    if (name.empty()) {
      tree->children.insert(node->children.begin(), node->children.end());
    } else {
      tree->children.emplace(name, node);
    }
  }
  facts_[files.subject].files = tree;
}

void Facts::save(store::Store& store, const Digest& key) const {
  store::Encoder record;
  record.number(facts_.size());
  for (const auto& [subject, fact] : facts_) {
    record.text(subject).digest(fact.value).text(fact.shown);
    record.text(fact.files ? store::encode_manifest(*fact.files) : "");
  }
  store.index().put(store::Kind::Facts, key.bytes(), record.bytes());
}

std::vector<std::string> Facts::changes_since(store::Store& store, const Digest& key) const {
  const auto known = store.index().get(store::Kind::Facts, key.bytes());
  if (!known) return {"it differs from the last build's step"};
  std::map<std::string, std::vector<std::string>> changes;
  for (const auto& entry : facts_) changes[entry.first] = {entry.first + " is new"};
  store::Decoder record(*known);
  for (uint64_t left = record.number(); left > 0; --left) {
    const std::string subject(record.text());
    const Digest value = record.digest();
    const std::string shown(record.text());
    const std::string_view files = record.text();
    std::vector<std::string>& said = changes[subject] = {};
    const auto found = facts_.find(subject);
    if (found == facts_.end()) {
      said = {subject + " is gone"};
    } else if (const Fact& fact = found->second; fact.value != value) {
      if (fact.files && !files.empty()) list_changes(*store::decode_manifest(files), *fact.files, "", said);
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

Slot::Slot(store::Store& store, const std::string& project, const std::string& stage, size_t step)
    : store_(store),
      name_(KeyHasher("slot").add("project", project).add("stage", stage).add("step", step).finish()) {}

void Slot::remember(const Digest& key) const {
  if (store_.index().get(store::Kind::Slot, name_.bytes()) != key.bytes())
    store_.index().put(store::Kind::Slot, name_.bytes(), key.bytes());
}

std::vector<std::string> Slot::why_it_runs(const Digest& key, const Facts& facts) const {
  const auto last = store_.index().get(store::Kind::Slot, name_.bytes());
  if (!last) return {"it has not been built before"};
  if (*last == key.bytes() && store_.index().has(store::Kind::Step, resumed_key(key).bytes()))
    return {"its last result was resumed, and only --resume takes that"};
  if (*last == key.bytes()) return {"its result was evicted from the cache"};
  return facts.changes_since(store_, Digest::from_bytes(*last));
}

}  // namespace slipway::build
