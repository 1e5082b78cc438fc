// Lists a stack's targets: for each combination of its matrix, the images, "wheels" and out-COMPONENT.

#include "driver/stack_targets.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "driver/target_patterns.hpp"

namespace slipway::driver {
namespace {

class TargetList {
 public:
  explicit TargetList(StackFile& file) : file_(file) {
    for (StackPart& part : file.parts()) {
      for (const stack::Image& image : part.written().images) add(part, image.name, &image);
    }
    image_names_ = names_;
    for (StackPart& part : file.parts()) {
      add(part, "wheels", nullptr);
      for (const stack::Component& component : part.written().components) {
        if (component.is_built()) add(part, "out-" + component.name, nullptr);
      }
    }
  }

  std::vector<StackTarget> select(const std::vector<std::string>& patterns) const {
    std::vector<StackTarget> selected;
    for (const std::string& name : select_targets(patterns, names_, image_names_))
      selected.push_back(targets_.at(name));
    return selected;
  }

  StackTarget find(const std::string& name) const {
    if (targets_.contains(name)) return targets_.at(name);

    // The renderer's internal stages, such as "build.pytorch" and "test-image", are left to the planner.
    const bool is_internal_stage = name.find('.') != std::string::npos || name.starts_with("test-");
    if (is_internal_stage && !file_.has_matrix())
      return {.name = name, .name_in_part = name, .part = &file_.parts().front()};

    std::string_view tested_name = name;
    if (consume_prefix(tested_name, "test-") && stack::contains(image_names_, tested_name)) {
      const StackTarget& tested = targets_.at(std::string(tested_name));
      return {.name = name, .name_in_part = "test-" + tested.name_in_part, .part = tested.part};
    }
    throw unknown_target_error(name);
  }

 private:
  void add(StackPart& part, const std::string& name_in_part, const stack::Image* image) {
    const std::string name = stack::target_in_combination(name_in_part, part.name().combination);
    names_.push_back(name);
    if (targets_.emplace(name, StackTarget{name, name_in_part, &part, image}).second) return;
    throw Error(Fault::Input, "two targets of the stack are both called " + quote(name))
        .at({.file = file_.path()})
        .remedy("rename a variant or a value of the matrix");
  }

  Error unknown_target_error(const std::string& name) const {
    const std::string images = join(image_names_, ", ");
    if (!file_.has_matrix()) {
      return Error(Fault::Input, "the stack has no target " + quote(name))
          .at({.file = file_.path()})
          .remedy(suggest(name, names_, "its targets are wheels, " + images + " and out-COMPONENT"));
    }

    const bool lacks_values = stack::contains(targets_in_parts(), name);
    if (lacks_values) {
      return Error(Fault::Input, "the stack has a matrix, and so has several targets called " + name + "-...")
          .at({.file = file_.path()})
          .remedy("build all images with --targets '*', or choose with --target among " + images);
    }
    return Error(Fault::Input, "the stack has no target " + quote(name))
        .at({.file = file_.path()})
        .remedy(suggest(name, names_, "its images are " + images));
  }

  stack::Strings targets_in_parts() const {
    stack::Strings names;
    for (const auto& [name, target] : targets_) names.push_back(target.name_in_part);
    return names;
  }

  StackFile& file_;
  std::map<std::string, StackTarget> targets_;
  stack::Strings names_;  // in the order of the stack
  stack::Strings image_names_;
};

}  // namespace

std::vector<StackTarget> find_stack_targets(StackFile& file, const BuildRequest& request) {
  const TargetList list(file);
  if (!request.target_patterns.empty()) return list.select(request.target_patterns);

  const std::string name = lower(request.plan.main_target());
  return {list.find(name.empty() ? stack::kMainImageName : name)};
}

}  // namespace slipway::driver
