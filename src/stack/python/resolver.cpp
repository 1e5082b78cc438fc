// Resolves a request for Python packages to exact versions with uv. The request comes from a stack, the TOML
// description of an image. A "relaxed" requirement is one whose version the stack says to ignore.
//
// When a request has no solution, the resolver changes the request and tries again. It uses the first of
// these fallbacks that applies:
//
//   1. Take a missing dependency of a wheel from the wheel's own index.
//   2. Leave out a relaxed requirement of which no version fits.
//   3. Stop protecting the base image's packages that the stack does not require.
//
// Each fallback can be used only a limited number of times, so the retries end.

#include "stack/python/resolver.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "stack/python/uv_errors.hpp"

namespace slipway::stack {
namespace {

// Other input errors, such as a malformed pyproject.toml in an sdist, blame no package.
Strings suspects_of(const Error& error) {
  if (const auto* unresolvable = dynamic_cast<const UnresolvableError*>(&error)) {
    return unresolvable->suspects();
  }
  return {};
}

class Resolution {
 public:
  Resolution(ResolveRequest request, HostTools& tools) : request_(std::move(request)), tools_(tools) {}

  std::vector<PinnedPackage> solve(const std::vector<PinnedPackage>& preferred, Refresh refresh) {
    while (true) {
      try {
        return solve_with_uv(request_, preferred, refresh, adjustments_, tools_);
      } catch (const Error& error) {
        // A request for a single sdist has nothing that could be weakened.
        const bool may_retry = error.fault() == Fault::Input && request_.sdist_of.empty();
        if (!may_retry || !apply_fallback(error)) throw;
      }
      refresh = Refresh::No;
    }
  }

  // The ways in which the solution departs from the original request, as lines for the user.
  Strings compromises() const {
    Strings lines = compromises_;
    if (!adjustments_.undated_indexes.empty()) {
      const std::string indexes = join(adjustments_.undated_indexes, ", ");
      lines.insert(lines.begin(), "exclude_newer is not applied to " + indexes + ": no upload times");
    }
    return lines;
  }

 private:
  // Returns false if no fallback is left.
  bool apply_fallback(const Error& error) {
    const Strings suspects = suspects_of(error);
    return assign_dependencies_to_wheel_indexes(suspects) || drop_relaxed_requirement(suspects) ||
           stop_protecting_base_packages(error);
  }

  // A wheel on its own index may depend on packages that only this index has, as a ROCm torch depends on its
  // Triton. Such a dependency is assigned to the index only after the default index has failed to serve it.
  // The wheel's index therefore shadows nothing.
  bool assign_dependencies_to_wheel_indexes(const Strings& suspects) {
    bool has_assigned = false;
    const Variables wheel_indexes = request_.index_of;  // a copy, because the loop extends the map
    for (const auto& [wheel, index] : wheel_indexes) {
      for (const PinnedPackage& pin : solve_wheel_alone(wheel, index)) {
        // A resolved package without a URL comes from the default index.
        if (pin.url.empty() || !contains(suspects, pin.name) || request_.index_of.contains(pin.name)) {
          continue;
        }

        // uv applies an index assignment only to a direct requirement.
        request_.index_of[pin.name] = index;
        request_.requirements.wanted.push_back(pin.name);
        has_assigned = true;
      }
    }
    return has_assigned;
  }

  // Resolves one wheel and its dependencies, with `index` searched before the default index.
  std::vector<PinnedPackage> solve_wheel_alone(const std::string& wheel, const std::string& index) const {
    ResolveRequest wheel_request{.requirements = {.indexes = {index}},
                                 .excluded = request_.excluded,
                                 .python = request_.python,
                                 .glibc = request_.glibc,
                                 .platform = request_.platform};
    for (const std::string& requirement : request_.requirements.wanted) {
      if (required_name(requirement) == wheel) wheel_request.requirements.wanted.push_back(requirement);
    }

    UvAdjustments wheel_adjustments;
    return solve_with_uv(wheel_request, {}, Refresh::No, wheel_adjustments, tools_);
  }

  bool drop_relaxed_requirement(const Strings& suspects) {
    const auto is_suspect = [&](const std::string& requirement) {
      return contains(suspects, required_name(requirement));
    };
    const auto requirement = std::ranges::find_if(request_.relaxed, is_suspect);
    if (requirement == request_.relaxed.end()) return false;

    compromises_.push_back("no version of " + required_name(*requirement) +
                           " fits, so relax leaves the package out");
    request_.relaxed.erase(requirement);
    return true;
  }

  bool stop_protecting_base_packages(const Error& conflict) {
    if (request_.base_packages.empty() || !adjustments_.protects_base_packages) return false;

    adjustments_.protects_base_packages = false;
    compromises_.push_back("packages of the base conflict with the stack's, and may stop working: " +
                           std::string(conflict.what()));
    return true;
  }

  ResolveRequest request_;
  HostTools& tools_;
  UvAdjustments adjustments_;
  Strings compromises_;
};

}  // namespace

std::vector<PinnedPackage> resolve_python_packages(ResolveRequest request,
                                                   const std::vector<PinnedPackage>& preferred,
                                                   Refresh refresh, HostTools& tools,
                                                   const ProgressCallback& report) {
  Resolution resolution(std::move(request), tools);
  std::vector<PinnedPackage> pins = resolution.solve(preferred, refresh);
  for (const std::string& line : resolution.compromises()) report(line);
  return pins;
}

}  // namespace slipway::stack
