// Loads a stack (a TOML description of an image) for a build: brings the stack's lock file of exact versions
// up to date, and renders (generates) a Dockerfile from the stack and the lock.
// The Frontend interface and the factory function are declared in driver/frontend.hpp.

#include <algorithm>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/kit_names.hpp"
#include "base/text.hpp"
#include "driver/frontend.hpp"
#include "driver/stack_file.hpp"
#include "engine/run/ssh.hpp"
#include "stack/kit_interface.hpp"
#include "stack/python/environments.hpp"
#include "store/tree_files.hpp"

namespace slipway::driver {
namespace {

class StackFrontend final : public Frontend {
 public:
  StackFrontend(const BuildRequest& request, const fs::path& file, engine::DryRun dry_run)
      : request_(request), dry_run_(dry_run), path_(file), file_(file) {
    const stack::Stack& stack = file_.written();
    if (request.context != "." && !fs::equivalent(request.context, stack.directory())) {
      throw Error(Fault::Input,
                  "a stack's context is the directory that holds it, not " + quote(request.context))
          .remedy("give only -f; a stack's paths may lead to other directories");
    }
    target_.stage = lower(request.plan.main_target());
    if (target_.stage.empty()) target_.stage = "image";
    file_.check_target(target_.stage);

    const auto found = std::ranges::find(stack.images, target_.stage, &stack::Image::name);
    if (found != stack.images.end()) image_ = &*found;

    target_.layers = LayerMode::ByPackage;
    // An image that only carries wheels has nothing installed that could be audited.
    if (image_ != nullptr && image_->install && !image_->wheels) target_.audit_gpus = stack.gpus;
    const fs::path waivers = (stack.directory() / "waivers.toml").lexically_normal();
    if (is_file(waivers)) target_.waivers = waivers;
    targets_ = {target_};
  }

  const std::vector<Target>& targets() const override { return targets_; }

  Definition load(Services& services, engine::Options& options, engine::RemoteFetcher& /*fetcher*/) override {
    update_lock(services);
    for (const Warning& warning : file_.warnings()) services.tasks.warn(warning);

    const stack::Rendered& rendered = file_.render(stack::Preflight::Include);
    Definition definition =
        definition_in_directory(request_, file_.written().directory(), path_, file_.parse());
    // A lock is saved only after it has been rendered and parsed without an error.
    if (dry_run_ == engine::DryRun::No) file_.save();

    definition.sources.named.merge(file_.contexts());
    if (rendered.tested.contains(target_.stage))
      definition.targets[target_.stage].test_stage = "test-" + target_.stage;
    if (const std::string* stage = stack::find_entry(rendered.preflights, target_.stage))
      definition.targets[target_.stage].preflight_stage = *stage;
    if (const std::string* stage = stack::find_entry(rendered.packages_stages, target_.stage))
      definition.targets[target_.stage].packages_stage = *stage;
    if (image_ != nullptr) definition.targets[target_.stage].wanted_distributions = wanted_distributions();
    offer_known_hosts(options);
    return definition;
  }

  Error translate(const Error& error) const override { return file_.translated(error); }
  void translate(plan::Graph& graph) const override { file_.translate(graph); }

  std::optional<std::vector<Dependency>> pins(const Target&) const override {
    std::string image_environment;
    if (image_ != nullptr) image_environment = stack::environment_of(*image_);
    return dependencies_in_lock(file_.current(), image_environment);
  }

  bool needs_relock(const Target&, store::Store& store, const store::Snapshot& image) override {
    // The build script kit/system/verify.sh leaves a file in the image, which lists the built wheels'
    // requirements that the lock lacks.
    const auto lines = store::read_tree_file(image.tree(store), RootPath(kit_names::kLateRequirementsList),
                                             store.contents());
    return lines && file_.add_late_requirements(*lines);
  }

  bool needs_relock_before_compiles(const Target& target, Services& services,
                                    const store::Snapshot& preflight) override {
    store::Store& store = services.store;
    bool has_changed = needs_relock(target, store, preflight);
    for (const auto& [component, locked] : file_.current().components) {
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
            file_.add_back_end_requirements(component + " " + join(requirements, "\n" + component + " "));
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
  // The lock is first checked offline, so a build with a fresh lock needs no network.
  void update_lock(Services& services) {
    stack::LockOptions options{.offline = true, .target = target_.stage};
    file_.set_base_image_callbacks(options, services.store, services.registries, request_.named_contexts);
    const stack::LockResult& offline = file_.lock(services.settings, options);

    const stack::Image& image = image_ != nullptr ? *image_ : file_.written().images.front();
    for (const auto& [component, missing_source] : offline.missing_sources) {
      if (!image.without.contains(component)) throw missing_source;
    }
    if (request_.locked) require_fresh_lock(offline);
    if (offline.stale.empty()) return;

    services.tasks.perform("lock " + file_.written().file.string(), [&](const events::Tasks::Running& task) {
      options.offline = false;
      options.report_progress = [&](const std::string& doing) { task.print(doing + "\n"); };
      const auto& agents = services.options.ssh_agents;
      if (agents.contains("default")) options.git.ssh_agent = agents.at("default")->socket();
      file_.relock(services.settings, options);
    });
  }

  void require_fresh_lock(const stack::LockResult& offline) const {
    if (offline.stale.empty() && file_.is_saved()) return;

    std::string message = "the stack has no lock";
    if (file_.has_lock()) {
      constexpr size_t kMostCausesShown = 3;
      std::vector<std::string> causes = offline.stale;
      if (causes.empty()) causes = stack::describe_changes(file_.saved(), offline.lock_to_save());
      if (causes.empty()) causes = {"what a local source requires"};
      if (causes.size() > kMostCausesShown) causes.resize(kMostCausesShown);
      message = "the lock is stale: " + join(causes, "; ");
    }
    throw Error(Fault::Input, message)
        .at({.file = file_.lock_path()})
        .remedy("run slipway lock, or build without --locked");
  }

  std::set<std::string> wanted_distributions() const {
    std::set<std::string> names;
    for (const std::string& requirement : image_->pip) names.insert(stack::required_name(requirement));
    for (const stack::Component* component : file_.written().components_of(*image_)) {
      names.insert(component->provides.begin(), component->provides.end());
    }
    // Only the lock knows which of the base image's packages the stack's requirements files ask for.
    const stack::Environment* locked =
        stack::find_entry(file_.current().python, stack::environment_of(*image_));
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
  fs::path path_;
  StackFile file_;
  Target target_;
  std::vector<Target> targets_;
  const stack::Image* image_ = nullptr;  // null if the target is no image, such as out-COMPONENT
};

}  // namespace

std::unique_ptr<Frontend> make_stack_frontend(const BuildRequest& request, const fs::path& file,
                                              engine::DryRun dry_run) {
  return std::make_unique<StackFrontend>(request, file, dry_run);
}

}  // namespace slipway::driver
