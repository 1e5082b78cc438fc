// Resolves build tools and Python from conda-forge by running the conda resolver rattler on the host. The
// exact versions and hashes (the "pins") go into the lock file, unless the old lock's entry still fits.

#include "stack/python/conda_locker.hpp"

#include <string_view>

#include "base/process.hpp"
#include "base/text.hpp"
#include "base/url_masking.hpp"
#include "stack/python/environments.hpp"
#include "stack/python/installers.hpp"

namespace slipway::stack {
namespace {

// kit/conda/conda.py prints a line "NAME VERSION BUILD SHA256" for each package.
PinnedPackage parse_conda_pin(const std::string& line) {
  // The hash may be missing. The added space makes it an empty field.
  const Strings fields = split(line + " ", ' ');
  return {.name = fields.at(0), .version = fields.at(1), .hashes = {fields.at(3)}, .build = fields.at(2)};
}

std::string conda_subdir_for(const image::Platform& platform) {
  if (platform.architecture == "amd64") return "linux-64";
  if (platform.architecture == "arm64") return "linux-aarch64";
  return "linux-" + platform.architecture;
}

// `traceback` is Python's report of an exception from rattler.
// Its last line has a form such as "SolverError: MESSAGE".
Error rattler_error(const Strings& specifications, const std::string& traceback) {
  constexpr std::string_view kBeforeMessage = "Error: ";
  std::string message = traceback;
  if (const size_t start = traceback.rfind(kBeforeMessage); start != std::string::npos) {
    message.erase(0, start + kBeforeMessage.size());
  }
  const std::string cause =
      "cannot resolve " + join(specifications, ", ") + " from conda-forge: " + mask_credentials(message);

  const bool has_no_solution = traceback.find("SolverError") != std::string::npos;
  const bool has_bad_specification = traceback.find("MatchSpec") != std::string::npos;
  if (has_no_solution || has_bad_specification) {
    return Error(Fault::Input, cause).remedy("check the names and versions");
  }
  return Error(Fault::Host, cause).remedy("check the network; the site settings can name a mirror");
}

}  // namespace

std::string CondaLocker::CondaEnvironment::inputs() const {
  return join(specifications, ", ") + " on glibc " + glibc;
}

void CondaLocker::lock_build_tools(const Stack& stack, const Component& component) {
  lock({.name = environment_of(component),
        .specifications = conda_tools_of(stack, component),
        .glibc = stack.glibc,
        .platform = stack.platform,
        .place = component.place,
        .must_update = options_.updates(component.name)});
}

void CondaLocker::lock_toolkit(const Stack& stack, const Image& image) {
  lock({.name = toolkit_environment_of(image),
        .specifications = conda_tools_of(stack, image),
        .glibc = stack.glibc,
        .platform = stack.platform,
        .place = image.place,
        .must_update = options_.update_all});
}

void CondaLocker::lock_python(const Stack& stack) {
  if (!wants_conda_python(stack)) return;

  const CondaEnvironment environment{.name = "python",
                                     .specifications = {"python=" + stack.python.version},
                                     .glibc = stack.glibc,
                                     .platform = stack.platform,
                                     .place = stack.base.place,
                                     .must_update = options_.updates("python")};
  try {
    lock(environment);
  } catch (const Error& error) {
    // With From::Any, the base or its distribution may have this Python, and conda-forge is then never used.
    const bool is_only_a_fallback = stack.python.from == Python::From::Any;
    if (!is_only_a_fallback || error.fault() == Fault::Interrupted) throw;
    options_.report_progress("conda-forge's Python, the last resort, is not pinned: " +
                             std::string(error.what()));

    // An entry without packages keeps the lock from being stale.
    result_.lock.conda[environment.name].inputs = environment.inputs();
  }
}

void CondaLocker::lock(const CondaEnvironment& environment) {
  if (environment.specifications.empty()) return;
  is_used_ = true;

  const Environment* old_entry = find_entry(old_lock_.conda, environment.name);
  if (old_entry != nullptr && old_entry->inputs == environment.inputs() && !environment.must_update) {
    result_.lock.conda[environment.name] = *old_entry;
    return;
  }
  if (options_.offline) {
    result_.stale.push_back("the conda-forge packages for " + environment.name);
    return;
  }

  options_.report_progress("resolve " + join(environment.specifications, ", ") + " from conda-forge");
  with_lock_error_context(environment.place, environment.name, [&] {
    const Environment entry{.inputs = environment.inputs(), .pins = resolve(environment)};
    result_.lock.conda.emplace(environment.name, entry);
  });
}

// Tries all the specifications first. If they have no solution, leaves out every optional specification.
std::vector<PinnedPackage> CondaLocker::resolve(const CondaEnvironment& environment) {
  Strings with_optional;
  Strings required;
  for (const std::string& specification : environment.specifications) {
    with_optional.push_back(cut(specification, '?').before);
    if (!specification.ends_with('?')) required.push_back(specification);
  }

  try {
    return run_rattler(with_optional, environment);
  } catch (const Error& error) {
    if (error.fault() != Fault::Input || required == with_optional) throw;
    options_.report_progress("continuing without the optional tools: " + std::string(trim(error.what())));
  }

  if (required.empty()) return {};
  return run_rattler(required, environment);
}

std::vector<PinnedPackage> CondaLocker::run_rattler(const Strings& specifications,
                                                    const CondaEnvironment& environment) {
  Command command{
      .args = {"solve", environment.glibc}, .env = tools_.environment(), .input = join(specifications, "\n")};
  command.env.push_back("CONDA_SUBDIR=" + conda_subdir_for(environment.platform));
  command.env.push_back("PYTHONPATH=" + tools_.install(kCondaInstaller.front()).string());

  const CommandResult result = run_kit_script("conda/conda.py", command);
  if (result.status != 0) throw rattler_error(specifications, result.errors);

  std::vector<PinnedPackage> pins;
  for (const std::string& line : split(trim(result.output), '\n')) pins.push_back(parse_conda_pin(line));
  return pins;
}

}  // namespace slipway::stack
