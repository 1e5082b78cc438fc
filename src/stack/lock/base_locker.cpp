// Looks up the digest, user, CUDA or ROCm version and glibc version of each base image that a stack (the TOML
// description of an image) names, and records them in the lock file. An entry of the old lock is kept unless
// the user asks for an update, or the base is in local files and has changed.

#include "stack/lock/base_locker.hpp"

#include <algorithm>
#include <optional>

#include "base/environment.hpp"
#include "base/version.hpp"
#include "image/transport.hpp"

namespace slipway::stack {
namespace {

// The value of one of the image's environment variables, or an empty string unless the value is a version.
std::string version_in_variable(const image::Image& image, const char* variable) {
  std::string value = get_variable(image.config.env, variable).value_or("");
  if (!parse_version(value)) return "";
  return value;
}

// `old_entry` may be null.
LockedBase look_up_base(const Stack& stack, const Base& base, const LockedBase* old_entry,
                        const LockOptions& options) {
  const bool is_updating = options.updates("base");
  options.report_progress("look up " + base.image);
  const std::optional<image::Image> image = options.find_base(base.image, is_updating);
  if (!image) return {};

  const std::string digest = image->manifest.digest.str();
  if (old_entry != nullptr && old_entry->digest == digest && !is_updating) return *old_entry;

  LockedBase entry{.digest = digest,
                   .user = image->config.user,
                   .cuda = version_in_variable(*image, "CUDA_VERSION"),
                   .rocm = version_in_variable(*image, "ROCM_VERSION")};
  // Reading files needs the image's layers, so it is skipped if the stack states all that the files would
  // tell.
  const bool may_need_nvcc = !stack.gpus.empty() && stack.gpus.front().vendor == gpu::Vendor::Nvidia &&
                             stack.toolkit.from == Toolkit::From::Unspecified;
  if (stack.glibc_is_guessed || may_need_nvcc) {
    options.report_progress("read " + base.image);
    const BaseFiles files = options.open_base(*image);
    if (stack.glibc_is_guessed) entry.glibc = glibc_of(files);
    entry.lacks_nvcc = !has_nvcc(files, get_variable(image->config.env, "CUDA_HOME").value_or(""));
  }
  return entry;
}

void lock_base(const Stack& stack, const Base& base, const Lock& old_lock, const LockOptions& options,
               LockResult& result) {
  if (!base.bootstrap.empty()) return;
  const LockedBase* old_entry = find_entry(old_lock.bases, base.image);

  // A base in local files, such as an OCI layout, needs no network. It is looked up every time.
  const bool is_local = image::has_transport(base.image) && options.find_base;
  if (!is_local) {
    const bool is_fresh = old_entry != nullptr && !old_entry->digest.empty() && !options.updates("base");
    if (is_fresh || (options.offline && old_entry != nullptr)) {
      result.lock.bases[base.image] = *old_entry;
      return;
    }
    if (options.offline) {
      result.stale.push_back("the base " + base.image);
      return;
    }
  }

  with_lock_error_context(base.place, "the base", [&] {
    result.lock.bases[base.image] = look_up_base(stack, base, old_entry, options);
  });
}

}  // namespace

void lock_bases(const Stack& stack, const Lock& old_lock, const LockOptions& options, LockResult& result) {
  lock_base(stack, stack.base, old_lock, options, result);
  if (stack.runtime_base) lock_base(stack, *stack.runtime_base, old_lock, options, result);
}

std::string glibc_for_wheels(const Stack& stack, const Lock& lock) {
  if (!stack.glibc_is_guessed) return stack.glibc;

  Strings versions;
  for (const auto& [name, base] : lock.bases) {
    if (!base.glibc.empty()) versions.push_back(base.glibc);
  }
  if (versions.empty()) return stack.glibc;
  return std::ranges::min(versions, {}, parse_version);
}

}  // namespace slipway::stack
