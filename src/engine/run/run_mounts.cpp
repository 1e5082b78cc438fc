// Adds the --mount flags of a RUN to the cache key, and provides the mounts' files if the step has to run.
//
// The tags given to KeyHasher, and their order, are part of every stored key of a RUN and must not change.

#include "engine/run/run_mounts.hpp"

#include <algorithm>
#include <utility>
#include <variant>

#include "engine/run/cache_mounts.hpp"
#include "engine/run/mount_files.hpp"

namespace slipway::engine {
namespace {

// A cache's id and its content may change only how long the step takes, so the key has neither.
void add_cache_to_key(const plan::CacheMount& cache, const Digest& seed, KeyHasher& hash) {
  plan::CacheMount without_id = cache;
  without_id.id.clear();
  hash.add("cache", cache_identity(without_id, seed));
  hash.add("writable", uint64_t{cache.writable});
}

// The key says how the command gets the secret. The secret's value is never in the key.
void add_secret_to_key(const plan::SecretMount& secret, KeyHasher& hash) {
  hash.add("secret", secret.id);
  hash.add("variable", secret.variable);
  hash.add("file", uint64_t{secret.as_file});
  hash.add("uid", secret.uid);
  hash.add("gid", secret.gid);
  hash.add("mode", secret.mode);
  hash.add("required", uint64_t{secret.required});
}

void add_ssh_to_key(const plan::SshMount& ssh, KeyHasher& hash) {
  hash.add("ssh", ssh.id);
  hash.add("uid", ssh.uid);
  hash.add("gid", ssh.gid);
  hash.add("mode", ssh.mode);
  hash.add("required", uint64_t{ssh.required});
}

}  // namespace

RunMounts::RunMounts(const StepContext& context, const std::vector<plan::Mount>& mounts)
    : store_(context.engine.store) {
  for (const plan::Mount& mount : mounts) entries_.push_back({.mount = &mount});
  // A mount inside another mount must come later. Sorting by path ensures that order.
  std::ranges::stable_sort(entries_, {}, [](const Entry& entry) { return entry.mount->target; });

  for (Entry& entry : entries_) {
    if (const auto* bind = std::get_if<plan::BindMount>(&entry.mount->what)) {
      entry.files = resolve_input(context, bind->from, request_of(bind->source));
    } else if (const auto* cache = std::get_if<plan::CacheMount>(&entry.mount->what)) {
      entry.files = resolve_input(context, cache->from, request_of(cache->source));
    }
  }
}

void RunMounts::add_to_key(KeyHasher& hash) const {
  for (const auto& [mount, files] : entries_) {
    hash.add("mount", mount->target.str());
    if (const auto* bind = std::get_if<plan::BindMount>(&mount->what)) {
      hash.add("bind", files.digest);
      hash.add("writable", uint64_t{bind->writable});
    } else if (const auto* cache = std::get_if<plan::CacheMount>(&mount->what)) {
      add_cache_to_key(*cache, files.digest, hash);
    } else if (const auto* tmpfs = std::get_if<plan::TmpfsMount>(&mount->what)) {
      hash.add("tmpfs", tmpfs->size);
      hash.add("writable", uint64_t{tmpfs->writable});
    } else if (const auto* secret = std::get_if<plan::SecretMount>(&mount->what)) {
      add_secret_to_key(*secret, hash);
    } else if (const auto* ssh = std::get_if<plan::SshMount>(&mount->what)) {
      add_ssh_to_key(*ssh, hash);
    } else {
      hash.add("script", std::get<plan::ScriptMount>(mount->what).content);
    }
  }
}

void RunMounts::add_to_key_inputs(KeyInputs& key_inputs) const {
  for (const auto& [mount, files] : entries_) {
    if (std::holds_alternative<plan::BindMount>(mount->what)) {
      key_inputs.add(files);
    } else if (const auto* script = std::get_if<plan::ScriptMount>(&mount->what)) {
      key_inputs.add("the script", script->content);
    }
  }
}

std::vector<RunSpec::Mount> RunMounts::load() const {
  std::vector<RunSpec::Mount> mounts;
  for (const auto& [mount, files] : entries_) {
    RunSpec::Mount loaded{.definition = *mount};
    if (files.load) loaded.files = save_mount_files(store_, files.load().at(0).node);
    if (const auto* cache = std::get_if<plan::CacheMount>(&mount->what)) {
      loaded.identity = cache_identity(*cache, files.digest);
    }
    mounts.push_back(std::move(loaded));
  }
  return mounts;
}

}  // namespace slipway::engine
