// Cuts each combination's Dockerfile into stages, finds the stages that are equal, and writes each such stage
// once, under its new name.

#include "stack/render/family.hpp"

#include <fmt/core.h>

#include <functional>

#include "base/text.hpp"
#include "stack/read/matrix.hpp"
#include "stack/render/stage_text.hpp"

namespace slipway::stack {
namespace {

// render() writes this stage only to make the main image the last stage.
constexpr const char* kDefaultStage = "stack.default";

// The other stages have a dot in their names. So may a component.
bool is_target_name(const std::string& name) {
  return name.starts_with("out-") || name.find('.') == std::string::npos;
}

class FamilyWriter {
 public:
  explicit FamilyWriter(const std::vector<RenderedCombination>& combinations)
      : combinations_(combinations),
        stage_indexes_(combinations.size()),
        context_names_(combinations.size()) {}

  Rendered write() {
    for (size_t i = 0; i < combinations_.size(); ++i) {
      name_contexts(i);
      collect_stages(i);
    }
    for (SharedStage& stage : stages_) choose_name(stage);

    out_.add_stages({.dockerfile = heading_of(combinations_.front().rendered)});
    for (const SharedStage& stage : stages_) write_stage(stage);
    for (size_t i = 0; i < combinations_.size(); ++i) note_checks(i);
    out_.begin_stage({.name = kDefaultStage,
                      .from = target_name(0, kMainImageName),
                      .comment = "The last stage is built unless --target names another"});

    Rendered family = std::move(out_).finish();
    family.contexts = contexts_;
    return family;
  }

 private:
  struct SharedStage {
    StageText text;             // as the first user has rendered the stage
    std::vector<size_t> users;  // indexes into combinations_
    std::string name;
  };

  std::string target_name(size_t combination, const std::string& target) const {
    return target_in_combination(target, join(combinations_[combination].values, "-"));
  }

  // Combinations may give one name, such as "local-base", to different sources.
  void name_contexts(size_t combination) {
    for (const auto& [name, source] : combinations_[combination].rendered.contexts) {
      std::string new_name = name;
      for (int number = 2; contexts_.emplace(new_name, source).first->second != source; ++number) {
        new_name = fmt::format("{}-{}", name, number);
      }
      context_names_[combination][name] = new_name;
    }
  }

  // Maps a name in a combination's Dockerfile to the name of a context, or to `name_of` a stage.
  Renamer renamer_for(size_t combination, const std::function<std::string(size_t)>& name_of) const {
    return [this, combination, name_of](const std::string& name) {
      if (const size_t* index = find_entry(stage_indexes_[combination], lower(name))) return name_of(*index);
      const std::string* context = find_entry(context_names_[combination], name);
      return context != nullptr ? *context : name;
    };
  }

  void collect_stages(size_t combination) {
    const Renamer to_index = renamer_for(combination, [](size_t index) { return fmt::format("#{}", index); });
    for (StageText& text : split_into_stages(combinations_[combination].rendered)) {
      if (text.name == kDefaultStage) continue;
      const auto [entry, is_new] =
          index_by_content_.emplace(text.renamed_body(text.name, to_index), stages_.size());
      stage_indexes_[combination][text.name] = entry->second;
      if (is_new) {
        ++version_counts_[text.name];
        stages_.push_back({.text = std::move(text)});
      }
      stages_[entry->second].users.push_back(combination);
    }
  }

  Strings shared_values(const SharedStage& stage) const {
    const Strings& first_values = combinations_[stage.users.front()].values;
    Strings shared;
    for (size_t axis = 0; axis < first_values.size(); ++axis) {
      const auto has_value = [&](size_t user) {
        return combinations_[user].values[axis] == first_values[axis];
      };
      if (std::ranges::all_of(stage.users, has_value)) shared.push_back(first_values[axis]);
    }
    return shared;
  }

  void choose_name(SharedStage& stage) {
    const std::string& old_name = stage.text.name;
    stage.name = target_name(stage.users.front(), old_name);
    if (is_target_name(old_name)) return;

    std::string short_name = old_name;
    if (version_counts_.at(old_name) > 1)
      short_name = target_in_combination(old_name, join(shared_values(stage), "-"));
    if (!internal_names_.contains(short_name)) stage.name = short_name;
    while (!internal_names_.insert(stage.name).second) stage.name += "_";
  }

  void write_stage(const SharedStage& stage) {
    const size_t first_user = stage.users.front();
    const Renamer rename = renamer_for(first_user, [this](size_t index) { return stages_[index].name; });
    out_.add_stages(stage.text.renamed(stage.name, rename));
    if (!is_target_name(stage.text.name)) return;

    for (const size_t user : stage.users) {
      if (user != first_user)
        out_.begin_stage({.name = target_name(user, stage.text.name), .from = stage.name});
    }
  }

  void note_checks(size_t combination) {
    const Rendered& rendered = combinations_[combination].rendered;
    const auto name_of = [&](const std::string& stage) {
      return stages_[stage_indexes_[combination].at(stage)].name;
    };
    for (const std::string& image : rendered.tested) out_.note_test_stage(target_name(combination, image));
    for (const auto& [target, stage] : rendered.preflights)
      out_.note_preflight_stage(target_name(combination, target), name_of(stage));
    for (const auto& [target, stage] : rendered.packages_stages)
      out_.note_packages_stage(target_name(combination, target), name_of(stage));
  }

  const std::vector<RenderedCombination>& combinations_;
  std::vector<SharedStage> stages_;  // each comes after the stages that it needs
  std::map<std::string, size_t> index_by_content_;
  std::map<std::string, int> version_counts_;  // by old name: how many different stages have that name
  std::set<std::string> internal_names_;
  Variables contexts_;
  // For each combination, what the names in its own Dockerfile stand for.
  std::vector<std::map<std::string, size_t>> stage_indexes_;
  std::vector<Variables> context_names_;
  DockerfileWriter out_;
};

}  // namespace

Rendered join_family(const std::vector<RenderedCombination>& combinations) {
  return FamilyWriter(combinations).write();
}

}  // namespace slipway::stack
