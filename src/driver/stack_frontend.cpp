// Loads a stack (a TOML description of an image) for a build: brings the stack's lock file of exact versions
// up to date, and renders (generates) a Dockerfile from the stack and the lock.
// The Frontend interface and the factory function are declared in driver/frontend.hpp.

#include <algorithm>
#include <utility>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/kit_names.hpp"
#include "base/text.hpp"
#include "driver/frontend.hpp"
#include "driver/stack_targets.hpp"
#include "engine/run/ssh.hpp"
#include "stack/kit_interface.hpp"
#include "stack/python/environments.hpp"
#include "store/tree_files.hpp"

namespace slipway::driver {
namespace {

class StackFrontend final : public Frontend {
 public:
  StackFrontend(const BuildRequest& request, const fs::path& file, engine::DryRun dry_run)
      : request_(request),
        dry_run_(dry_run),
        file_(file),
        directory_(file_.parts().front().written().directory()) {
    if (request.context != "." && !fs::equivalent(request.context, directory_)) {
      throw Error(Fault::Input,
                  "a stack's context is the directory that holds it, not " + quote(request.context))
          .remedy("give only -f; a stack's paths may lead to other directories");
    }

    const fs::path waivers = (directory_ / "waivers.toml").lexically_normal();
    for (const StackTarget& found : find_stack_targets(file_, request)) {
      stack_targets_.emplace(found.name, found);
      Target target{.stage = found.name, .layers = LayerMode::ByPackage};
      // An image that only carries wheels has nothing installed that could be audited.
      const stack::Image* image = found.image;
      if (image != nullptr && image->install && !image->wheels)
        target.audit_gpus = found.part->written().gpus;
      if (image != nullptr) target.slim.also = image->slim_also;
      if (image != nullptr && image->slim) target.slim.gpus = found.part->written().gpus;
      if (is_file(waivers)) target.waivers = waivers;
      targets_.push_back(std::move(target));
    }
  }

  const std::vector<Target>& targets() const override { return targets_; }

  Definition load(Services& services, engine::Options& options, engine::RemoteFetcher& /*fetcher*/) override {
    catch_up_with_lock_file();
    const std::vector<const StackPart*> locked_parts = lock_targets(services, options);
    for (const Warning& warning : file_.warnings(locked_parts)) services.tasks.warn(warning);

    const stack::Rendered& rendered =
        file_.render(parts_to_render(services, locked_parts), stack::Preflight::Include);
    Definition definition = definition_in_directory(request_, directory_, file_.path(), file_.parse());
    // A lock is saved only after it has been rendered and parsed without an error.
    if (dry_run_ == engine::DryRun::No && !request_.locked) file_.save();

    definition.sources.named.merge(file_.contexts());
    for (const auto& [name, target] : stack_targets_) definition.targets[name] = define(target, rendered);
    offer_known_hosts(options);
    return definition;
  }

  Error translate(const Error& error) const override { return file_.translated(error); }
  void translate(plan::Graph& graph) const override { file_.translate(graph); }

  std::optional<std::vector<Dependency>> pins(const Target& target) const override {
    const StackTarget& found = stack_targets_.at(target.stage);
    std::string image_environment;
    if (found.image != nullptr) image_environment = stack::environment_of(*found.image);
    return dependencies_in_lock(found.part->current(), image_environment);
  }

  bool needs_relock(const Target& target, store::Store& store, const store::Snapshot& image) override {
    // The build script kit/system/verify.sh leaves a file in the image, which lists the built wheels'
    // requirements that the lock lacks.
    const auto lines = store::read_tree_file(image.tree(store), RootPath(kit_names::kLateRequirementsList),
                                             store.contents());
    return lines && stack_targets_.at(target.stage).part->add_late_requirements(*lines);
  }

  bool needs_relock_before_compiles(const Target& target, Services& services,
                                    const store::Snapshot& preflight) override {
    store::Store& store = services.store;
    StackPart& part = *stack_targets_.at(target.stage).part;
    bool has_changed = needs_relock(target, store, preflight);
    for (const auto& [component, locked] : part.current().components) {
      const RootPath path(stack::kPreflightProbes + component + "/" + stack::kit::kBackEndRequirementsFile);
      stack::Strings requirements =
          split(store::read_tree_file(preflight.tree(store), path, store.contents()).value_or(""), '\n');
      std::erase_if(requirements, [&, &known = locked.back_end_requires](const std::string& requirement) {
        // A locked requirement is still unmet in a probe if a compiled component provides the package.
        return requirement.empty() || stack::contains(known, requirement);
      });
      if (requirements.empty()) continue;

      if (!request_.locked) {
        has_changed |=
            part.add_back_end_requirements(component + " " + join(requirements, "\n" + component + " "));
        continue;
      }
      const std::string message = "the back end of " + component + " asks for " +
                                  printable(join(requirements, ", ")) + ", which the lock lacks";
      const std::string remedy =
          "run slipway build --preflight once without --locked, and keep the changed lock";
      const SourceLocation place{.file = file_.lock_path()};
      // A lock of Slipway 0.1.0 may have built without those packages.
      if (locked.survey.is_done) throw Error(Fault::Input, message).at(place).remedy(remedy);
      services.tasks.warn({.message = message, .place = place, .remedy = remedy});
    }
    return has_changed;
  }

 private:
  // Several targets of a bake file may name this stack, and each has a front end of its own.
  // The front ends load one at a time. A front end that has loaded before has late requirements in its parts.
  void catch_up_with_lock_file() {
    const bool is_first_load = !std::exchange(has_loaded_, true);
    if (!file_.reread_lock() || !is_first_load) return;
    file_ = StackFile(fs::path(file_.path()));
    for (const StackTarget& found : find_stack_targets(file_, request_))
      stack_targets_.at(found.name) = found;
  }

  // Returns the parts that have a target which can be built. Throws if there is no such part.
  std::vector<const StackPart*> lock_targets(Services& services, const engine::Options& options) {
    std::vector<const StackPart*> locked_parts;
    for (const Target& target : targets_) {
      const StackTarget& found = stack_targets_.at(target.stage);
      if (failures_.contains(found.name)) continue;
      try {
        update_lock(services, options, found);
        file_.keep(*found.part);
        stack::append(locked_parts, {found.part});
      } catch (const Error& error) {
        if (error.fault() == Fault::Interrupted) throw;
        failures_.emplace(found.name, error);
      }
    }
    if (!locked_parts.empty()) return locked_parts;

    if (targets_.size() > 1) {
      for (const auto& [name, failure] : failures_)
        services.tasks.warn(warning_of_failed_target(name, failure));
    }
    throw Error(failures_.at(targets_.front().stage));
  }

  // The name of a stage that combinations share depends on which combinations there are. --resume and the
  // recorded times go by that name, so the Dockerfile has all combinations, whichever are being built.
  std::vector<const StackPart*> parts_to_render(Services& services,
                                                const std::vector<const StackPart*>& locked_parts) {
    std::vector<const StackPart*> parts;
    for (StackPart& part : file_.parts()) {
      try {
        if (!stack::contains(locked_parts, &part)) part.lock(services.settings, {.offline = true});
        parts.push_back(&part);
      } catch (const Error& error) {
        // A combination that nobody asked for must not stop the build.
        if (error.fault() == Fault::Interrupted) throw;
      }
    }
    return parts;
  }

  TargetDefinition define(const StackTarget& target, const stack::Rendered& rendered) const {
    if (failures_.contains(target.name)) return {.failure = failures_.at(target.name)};

    TargetDefinition definition;
    if (rendered.tested.contains(target.name)) definition.test_stage = "test-" + target.name;
    if (const std::string* stage = stack::find_entry(rendered.preflights, target.name))
      definition.preflight_stage = *stage;
    if (const std::string* stage = stack::find_entry(rendered.packages_stages, target.name))
      definition.packages_stage = *stage;
    if (target.image != nullptr)
      definition.wanted_distributions = wanted_distributions(*target.part, *target.image);
    return definition;
  }

  // The lock is first checked offline, so a build with a fresh lock needs no network.
  void update_lock(Services& services, const engine::Options& engine_options, const StackTarget& target) {
    StackPart& part = *target.part;
    stack::LockOptions options{.offline = true, .target = target.name_in_part};
    part.set_base_image_callbacks(options, services.store, services.registries, request_.named_contexts);
    if (!request_.locked) StackFile::borrow_entries(part, file_.lock_file(), services.settings, options);
    const stack::LockResult& offline = part.lock(services.settings, options);

    const stack::Image& image = target.image != nullptr ? *target.image : part.written().main_image();
    for (const auto& [component, missing_source] : offline.missing_sources) {
      if (!image.without.contains(component)) throw missing_source;
    }
    if (request_.locked) require_fresh_lock(part);
    if (offline.stale.empty()) return;

    std::string title = "lock " + file_.path().string();
    if (file_.has_matrix()) title += " for " + target.name;
    services.tasks.perform(title, [&](const events::Tasks::Running& task) {
      options.offline = false;
      options.report_progress = [&](const std::string& doing) { task.print(doing + "\n"); };
      const auto& agents = engine_options.ssh_agents;
      if (agents.contains("default")) options.git.ssh_agent = agents.at("default")->socket();
      part.relock(services.settings, options);
    });
  }

  void require_fresh_lock(const StackPart& part) const {
    const stack::LockResult& offline = part.result();
    if (offline.stale.empty() && part.is_saved()) return;

    std::string message = "the stack has no lock";
    if (file_.has_lock()) message = "the lock has no part for " + part.name().str();
    if (part.has_lock()) {
      constexpr size_t kMostCausesShown = 3;
      std::vector<std::string> causes = offline.stale;
      if (causes.empty()) causes = stack::describe_changes(part.saved(), offline.lock_to_save());
      if (causes.empty()) causes = {"what a local source requires"};
      if (causes.size() > kMostCausesShown) causes.resize(kMostCausesShown);
      message = "the lock is stale: " + join(causes, "; ");
    }
    throw Error(Fault::Input, message)
        .at({.file = file_.lock_path()})
        .remedy("run slipway lock, or build without --locked");
  }

  static std::set<std::string> wanted_distributions(const StackPart& part, const stack::Image& image) {
    std::set<std::string> names;
    for (const std::string& requirement : image.pip) names.insert(stack::required_name(requirement));
    for (const stack::Component* component : part.written().components_of(image)) {
      names.insert(component->provides.begin(), component->provides.end());
    }
    // Only the lock knows which of the base image's packages the stack's requirements files ask for.
    const stack::Environment* locked = stack::find_entry(part.current().python, stack::environment_of(image));
    if (locked != nullptr) names.insert(locked->wanted_of_base.begin(), locked->wanted_of_base.end());
    return names;
  }

  // A step that clones over SSH checks the server's key against the user's known_hosts file.
  static void offer_known_hosts(engine::Options& options) {
    const fs::path known_hosts = environment_variable("HOME").value_or("") + "/.ssh/known_hosts";
    if (!options.ssh_agents.empty() && is_file(known_hosts)) {
      options.secrets.emplace("known_hosts", read_file(known_hosts));
    }
  }

  const BuildRequest& request_;
  engine::DryRun dry_run_;
  StackFile file_;
  fs::path directory_;
  bool has_loaded_ = false;
  std::vector<Target> targets_;
  // These two are by the target's name.
  std::map<std::string, StackTarget> stack_targets_;
  std::map<std::string, Error> failures_;
};

}  // namespace

std::unique_ptr<Frontend> make_stack_frontend(const BuildRequest& request, const fs::path& file,
                                              engine::DryRun dry_run) {
  return std::make_unique<StackFrontend>(request, file, dry_run);
}

}  // namespace slipway::driver
