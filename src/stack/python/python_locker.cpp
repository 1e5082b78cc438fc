#include "stack/python/python_locker.hpp"

#include <algorithm>

#include "image/transport.hpp"
#include "stack/python/environments.hpp"
#include "stack/python/first_release.hpp"
#include "stack/python/late_requirements.hpp"

namespace slipway::stack {
namespace {

// `question` lacks what the requirements files say.
std::string unparsed_digest(const Stack& stack, const Image& image, const ResolveRequest& question,
                            const Words& files) {
  KeyHasher hash("unparsed question");
  hash.add("question", question.digest()).add_all("requirements", image.requirements);
  for (const std::string& file : files) {
    const fs::path path = stack.directory() / file;
    if (is_file(path)) hash.add(file, read_file(path));
  }
  return hash.finish().hex().substr(0, 16);
}

// A file that the index has added to a version since would change the build, and is not taken in passing.
void keep_old_files(std::vector<PinnedPackage>& pins, const Environment& old) {
  for (PinnedPackage& pin : pins) {
    const PinnedPackage* before = old.find(pin.name);
    if (before == nullptr || before->shown() != pin.shown() || before->url != pin.url ||
        before->in_base != pin.in_base)
      continue;
    const auto is_offered = [&](const std::string& hash) { return std::ranges::count(pin.hashes, hash) > 0; };
    if (std::ranges::all_of(before->hashes, is_offered)) pin = *before;
  }
}

// The base's torch stays, so the other packages must agree with its version, and it with theirs.
void hold_preinstalled(const Stack& stack, const Image& image, ResolveRequest& question) {
  for (const BasePackage& package : question.base_packages) {
    if (std::ranges::count(question.excluded, package.name) > 0 && !is_relaxed(stack, image, package.name))
      question.provided_versions[package.name] = package.version;
  }
}

// The base's packages that are named, and those that their named extras add.
Words wanted_of_base(const ResolveRequest& question) {
  Words names;
  for (const std::string& requirement : question.wanted()) {
    const auto package =
        std::ranges::find(question.base_packages, required_name(requirement), &Metadata::name);
    if (package == question.base_packages.end()) continue;
    append(names, {package->name});
    for (const std::string& extra : extras_of(requirement)) {
      for (const std::string& need : package->needs) {
        if (need.find("extra == \"" + extra + "\"") != std::string::npos)
          append(names, {required_name(need)});
      }
    }
  }
  return names;
}

// Whether an entry is fresh, as far as that can be told without parsing the image's requirements files anew.
bool is_fresh_unparsed(const Environment& old, const Stack& stack, const Image& image,
                       const ResolveRequest& question) {
  if (!old.files.empty()) return old.unparsed_inputs == unparsed_digest(stack, image, question, old.files);
  std::vector<fs::path> files;
  for (const std::string& file : image.requirements) files.push_back(stack.directory() / file);
  return !files.empty() && matches_first_release(old.inputs, question, files);
}

}  // namespace

bool PythonLocker::moves(const PinnedPackage& pin) const { return moving_.contains(pin.name); }

// The old entry, unless something in it is to be updated.
const Environment* PythonLocker::reusable(const std::string& name) const {
  const Environment* old = entry_of(old_.python, name);
  if (old == nullptr || options_.update_all) return nullptr;
  return std::ranges::any_of(old->pins, [&](const PinnedPackage& pin) { return moves(pin); }) ? nullptr : old;
}

// The first pin of each name counts.
std::vector<PinnedPackage> PythonLocker::preferences_for(const Request& request) const {
  std::vector<PinnedPackage> preferred;
  const auto prefer = [&](const PinnedPackage& pin) {
    if (std::ranges::count(preferred, pin.name, &PinnedPackage::name) == 0) preferred.push_back(pin);
  };
  for (const auto& [name, version] : request.question.base_preferences) prefer({name, version});
  if (request.afresh) return preferred;
  if (const Environment* old = entry_of(old_.python, request.name); old != nullptr && !options_.update_all) {
    for (const PinnedPackage& pin : old->pins) {
      if (!moves(pin)) prefer(pin);
    }
  }
  if (const Environment* like = entry_of(lock_.python, request.like))
    std::ranges::for_each(like->pins, prefer);
  return preferred;
}

// An image prefers the base's versions to all others. uv takes one preference for a name, so a package that
// cannot stay is resolved once more, with the version that it would have preferred otherwise.
std::vector<PinnedPackage> PythonLocker::resolve(const Request& request) const {
  const ResolveRequest& question = request.question;
  const Environment otherwise{.pins = preferences_for(request)};
  const auto resolve_without = [&](const Words& leaving, Refresh refresh) {
    Environment preferred;
    for (const BasePackage& package : question.base_packages) {
      if (question.use == ResolveRequest::Use::Image && std::ranges::count(leaving, package.name) == 0)
        preferred.pins.push_back({package.name, package.version});
    }
    for (const PinnedPackage& pin : otherwise.pins) {
      if (preferred.find(pin.name) == nullptr) preferred.pins.push_back(pin);
    }
    return Resolver(tools_, options_.say).python(question, preferred.pins, refresh);
  };
  const bool updates = options_.update_all || !options_.update.empty();
  std::vector<PinnedPackage> pins = resolve_without({}, updates ? Refresh::Yes : Refresh::No);
  Words leaving;
  for (const PinnedPackage& pin : pins) {
    const PinnedPackage* other = otherwise.find(pin.name);
    const bool left_base =
        !pin.in_base && std::ranges::count(question.base_packages, pin.name, &Metadata::name) > 0;
    if (left_base && other != nullptr && other->version != pin.version) leaving.push_back(pin.name);
  }
  if (leaving.empty() || question.use != ResolveRequest::Use::Image) return pins;
  return resolve_without(leaving, Refresh::No);
}

bool PythonLocker::lock(Request request) {
  const std::string& name = request.name;
  ResolveRequest& question = request.question;
  if (lock_.python.contains(name)) return false;
  const std::string inputs = question.digest();
  if (const Environment* old = reusable(name);
      old != nullptr && !request.afresh &&
      (old->inputs == inputs || old->inputs == question.first_release_digest())) {
    lock_.python[name] = *old;
    return false;
  }
  if (question.wanted().empty()) return false;
  if (options_.offline) {
    // Slipway 0.1.0 left relaxed requirements out, and wrote no entry if there were no others.
    const bool had_none = question.wanted() == question.relaxed && !old_.python.contains(name);
    if (!had_none) append(result_.stale, {"the Python packages for " + name});
    return false;
  }
  locking(request.place, "the Python packages for " + name, [&] {
    options_.say("resolve the Python packages for " + name);
    request.add_base_packages(question);
    question.late_of_sdists = late_requirements_of_sdists(old_);
    Environment environment{inputs, resolve(request)};
    if (const Environment* old = entry_of(old_.python, name);
        old != nullptr && !options_.update_all && !request.afresh) {
      Environment kept = *old;
      std::erase_if(kept.pins, [&](const PinnedPackage& pin) { return moves(pin); });
      keep_old_files(environment.pins, kept);
    }
    if (question.use == ResolveRequest::Use::Image) environment.wanted_of_base = wanted_of_base(question);
    lock_.python[name] = std::move(environment);
  });
  return true;
}

// Lets the request count on the packages of the base's Python, if the stack may take that Python.
void PythonLocker::use_base(const Stack& stack, const Base& base, const Image& image, Request& request) {
  const LockedBase* locked = entry_of(lock_.bases, base.image);
  const bool may_take_python =
      stack.python.from == Python::From::Base ||
      (stack.python.from == Python::From::Any && split(stack.python.version, '.').size() == 2);
  if (locked == nullptr || locked->digest.empty() || !may_take_python) return;
  request.question.base_digest = locked->digest;
  const std::string name =
      image::has_transport(base.image) ? base.image : cut(base.image, '@').before + "@" + locked->digest;
  request.add_base_packages = [this, &stack, &image, name, like = request.like](ResolveRequest& question) {
    const std::optional<image::Image> found = options_.find_base(name, false);
    if (!found) return;
    question.base_preferences = versions_named_by(found->config.env);
    question.base_packages =
        python_packages_of(options_.open_base(*found), stack.python, stack.components_of(image), tools_);
    if (question.use == ResolveRequest::Use::Image) return hold_preinstalled(stack, image, question);
    // A build starts from the stage of `like`, which may have installed other versions over the base's.
    const Environment* start = like.starts_with("with ") ? entry_of(lock_.python, like) : nullptr;
    std::erase_if(question.base_packages, [&](const BasePackage& package) {
      const PinnedPackage* pin = start == nullptr ? nullptr : start->find(package.name);
      return pin != nullptr && !pin->in_base;
    });
  };
}

// What is compiled against a framework must get the very version that the image will have.
void PythonLocker::hold_frameworks(ResolveRequest& question) const {
  const Environment* image = entry_of(lock_.python, "image");
  if (image == nullptr) return;
  for (const char* name : {"torch", "jaxlib"}) {
    if (const PinnedPackage* pin = image->find(name); pin != nullptr && !pin->version.empty())
      question.requirements.constraints.push_back(pin->name + "==" + pin->version);
  }
}

// The first image that holds the component decides the versions, for its build and for later images.
void PythonLocker::hold_jit_tools(const Stack& stack, const Component& component,
                                  ResolveRequest& question) const {
  for (const Image& image : stack.images) {
    const Environment* pinned = entry_of(lock_.python, environment_of(image));
    if (pinned == nullptr || image.without.contains(component.name)) continue;
    for (const std::string& tool : jit_tools_of(stack, component)) {
      const PinnedPackage* pin = pinned->find(required_name(tool));
      if (pin != nullptr && !pin->version.empty())
        append(question.jit_constraints, {pin->name + "==" + pin->version});
    }
    return;
  }
}

void PythonLocker::lock_image(const Stack& stack, const Image& image) {
  for (const Component& component : stack.components) {
    if (options_.update.contains(component.name) && !component.is_built())
      moving_.insert(component.distribution());
  }
  const std::string name = environment_of(image);
  Request request{name, image.place, resolve_request_for(stack, image, lock_), "image"};
  use_base(stack, stack.base_of_images(), image, request);
  for (const Component* component : stack.components_of(image))
    hold_jit_tools(stack, *component, request.question);

  Words files;
  std::string unparsed_inputs;
  try {
    locking(image.place, name, [&] {
      add_pylock_of(stack, image, request.question);
      const ResolveRequest unparsed = request.question;
      const Environment* old = reusable(name);
      if (old != nullptr && is_fresh_unparsed(*old, stack, image, unparsed)) {
        lock_.python[name] = *old;
        return;
      }
      files = add_requirements_files_of(stack, image, request.question);
      unparsed_inputs = unparsed_digest(stack, image, unparsed, files);
    });
  } catch (const Error& error) {
    if (!options_.offline || error.fault() == Fault::Interrupted) throw;
    result_.stale.emplace_back(error.what());
    return;
  }
  if (!lock(std::move(request))) return;
  lock_.python[name].files = files;
  lock_.python[name].unparsed_inputs = unparsed_inputs;
}

void PythonLocker::lock_build(const Stack& stack, const Component& component) {
  const auto lock_for_build = [&](Request request) {
    if (!stack.images[0].without.contains(component.name)) hold_frameworks(request.question);
    use_base(stack, stack.base, stack.images[0], request);
    lock(std::move(request));
  };
  const std::string below = environment_below(stack, component);
  if (!below.empty())
    lock_for_build({below, component.place, resolve_request_for(stack, stack.below(component)), "image"});
  ResolveRequest own = resolve_request_for(stack, component, lock_);
  hold_jit_tools(stack, component, own);
  lock_for_build(
      {environment_of(component), component.place, own, below, options_.update.contains(component.name)});
}

void PythonLocker::lock_installers(const std::string& name, const Words& tools, const Place& place) {
  lock({name, place, {.requirements = {.wanted = tools}, .python = "3.12", .glibc = "2.28"}});
}

}  // namespace slipway::stack
