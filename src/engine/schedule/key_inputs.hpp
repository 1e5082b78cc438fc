#pragma once

// Explains why a cache key has changed.
//
// Two different keys say only that something differs. A step's inputs are therefore also recorded one by one,
// each under a "subject": a phrase for the user, such as "the variable CC". Comparing the records of two
// builds gives reasons such as "the variable CC changed". These records never decide what is cached.
//
// Subjects are stored, and are matched by their text. Rewording a subject would make the next build report
// the input as both gone and new.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/inputs/selection.hpp"
#include "store/store.hpp"

namespace slipway::engine {

constexpr const char* kInstructionSubject = "the instruction";
constexpr const char* kEarlierStepsSubject = "what the steps before it gave";
constexpr const char* kBaseImageSubject = "the base image";

// The inputs of one step's cache key.
class KeyInputs {
 public:
  // Only the digest of `value` is kept. If `label` is not empty, messages show the label for the value.
  void add(const std::string& subject, std::string_view value, std::string label = {});
  // If the files are already loaded, their tree is kept too, so that messages can name the changed files.
  void add(const StepInput& files);

  // Records these inputs in the store (Slipway's local cache), under the step's cache key.
  void save(store::Store& store, const Digest& key) const;

  // Describes how these inputs differ from the inputs that were saved under `old_key`.
  // Returns at least one phrase.
  std::vector<std::string> changes_since(store::Store& store, const Digest& old_key) const;

 private:
  struct Input {
    Digest value;
    std::string label;
    image::NodePtr files;  // may be null
  };
  struct SavedInput;

  std::vector<std::string> describe_change(const SavedInput& saved) const;

  std::map<std::string, Input> inputs_;  // by subject
};

}  // namespace slipway::engine
