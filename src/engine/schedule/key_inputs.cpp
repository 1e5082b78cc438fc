// Saves the inputs of a step's cache key, and compares them with an earlier build's inputs to tell the user
// why the step runs. Each input has a "subject": its name in messages, such as "the variable CC".

#include "engine/schedule/key_inputs.hpp"

#include <fmt/core.h>

#include <memory>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "store/tree_encoding.hpp"

namespace slipway::engine {
namespace {

// The reasons are shown beside the step's title, so a long list is cut to this many phrases.
constexpr size_t kMostReasons = 5;
// For a larger input, which has about 130,000 files, the reasons do not name the changed files.
// Saving and comparing an encoded tree takes several times its size in memory.
constexpr uint64_t kLargestKeptTree = 8 * kMiB;

bool has_same_content(const image::FileInfo& before, const image::FileInfo& after) {
  return before.type == after.type && before.content == after.content && before.target == after.target;
}

// Appends a phrase for each path that differs between two directories. File times are ignored.
// A directory that is new or gone gets one phrase, and the files in that directory get none.
void list_changed_files(const image::Node& before, const image::Node& after, const std::string& prefix,
                        std::vector<std::string>& changes) {
  for (const auto& [name, old_node] : before.children) {
    if (!after.child(name)) changes.push_back(quote(prefix + name) + " is gone");
  }

  for (const auto& [name, node] : after.children) {
    const image::NodePtr old_node = before.child(name);
    const std::string path = quote(prefix + name);
    if (!old_node) {
      changes.push_back(path + " is new");
    } else if (!has_same_content(old_node->info, node->info)) {
      changes.push_back(path + " changed");
    } else {
      if (old_node->info.mode != node->info.mode) changes.push_back("the mode of " + path + " changed");
      list_changed_files(*old_node, *node, prefix + name + "/", changes);
    }
  }
}

// One directory that holds all selected files.
image::NodePtr tree_of_selection(const std::vector<SelectedFile>& selection) {
  auto tree = std::make_shared<image::Node>();
  for (const SelectedFile& file : selection) {
    const bool is_source_root = file.name.empty();
    if (is_source_root) {
      tree->children.insert(file.node->children.begin(), file.node->children.end());
    } else {
      tree->children.emplace(file.name, file.node);
    }
  }
  return tree;
}

// Turns the phrases of each subject into one short list.
std::vector<std::string> summarise_changes(std::map<std::string, std::vector<std::string>> changes) {
  // A new base image or an edited instruction changes other inputs too. Only the root cause is reported.
  for (const char* root_cause : {kBaseImageSubject, kInstructionSubject}) {
    if (!changes[root_cause].empty()) return changes[root_cause];
  }

  std::vector<std::string> reasons;
  for (const auto& [subject, phrases] : changes) {
    reasons.insert(reasons.end(), phrases.begin(), phrases.end());
  }
  // Some parts of a key, such as the options of a mount, are not recorded as inputs.
  if (reasons.empty()) return {"a flag or a variable of the instruction changed"};

  if (reasons.size() > kMostReasons) {
    const size_t omitted = reasons.size() - (kMostReasons - 1);
    reasons.resize(kMostReasons - 1);
    reasons.push_back(fmt::format("{} more changes", omitted));
  }
  return reasons;
}

}  // namespace

// One input as save() wrote it.
struct KeyInputs::SavedInput {
  std::string subject;
  Digest value;
  std::string label;
  std::string_view encoded_tree;  // empty if the input's files were not kept
};

void KeyInputs::add(const std::string& subject, std::string_view value, std::string label) {
  inputs_[subject] = {.value = Digest::of(value), .label = std::move(label)};
}

void KeyInputs::add(const StepInput& files) {
  add(files.subject, files.digest.bytes());
  if (files.is_loaded) inputs_[files.subject].files = tree_of_selection(files.load());
}

void KeyInputs::save(store::Store& store, const Digest& key) const {
  Encoder out;
  out.number(inputs_.size());
  for (const auto& [subject, input] : inputs_) {
    out.text(subject).digest(input.value).text(input.label);
    const bool keeps_files = input.files && store::summarize_encoding(*input.files).size <= kLargestKeptTree;
    out.text(keeps_files ? store::encode_tree(*input.files) : "");
  }
  store.index().put(store::RecordKind::KeyInputs, key.bytes(), out.bytes());
}

std::vector<std::string> KeyInputs::changes_since(store::Store& store, const Digest& old_key) const {
  const std::optional<std::string> record = store.index().get(store::RecordKind::KeyInputs, old_key.bytes());
  if (!record) return {"the step has changed since the last build"};

  // Every input counts as new, unless the record has an input with the same subject.
  std::map<std::string, std::vector<std::string>> changes;
  for (const auto& [subject, input] : inputs_) changes[subject] = {subject + " is new"};

  Decoder in(*record);
  const uint64_t count = in.number();
  for (uint64_t i = 0; i < count; ++i) {
    const SavedInput saved{.subject = std::string(in.text()),
                           .value = in.digest(),
                           .label = std::string(in.text()),
                           .encoded_tree = in.text()};
    changes[saved.subject] = describe_change(saved);
  }
  return summarise_changes(std::move(changes));
}

// Returns no phrase if the input is unchanged.
std::vector<std::string> KeyInputs::describe_change(const SavedInput& saved) const {
  const auto entry = inputs_.find(saved.subject);
  if (entry == inputs_.end()) return {saved.subject + " is gone"};
  const Input& current = entry->second;
  if (current.value == saved.value) return {};

  if (current.files && !saved.encoded_tree.empty()) {
    std::vector<std::string> changed_files;
    list_changed_files(*store::decode_tree(saved.encoded_tree), *current.files, "", changed_files);
    if (!changed_files.empty()) return changed_files;
  }
  if (saved.label.empty()) return {saved.subject + " changed"};
  return {saved.subject + " changed from " + saved.label + " to " + current.label};
}

}  // namespace slipway::engine
