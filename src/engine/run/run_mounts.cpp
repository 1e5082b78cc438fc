#include "engine/run/run_mounts.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway::engine {

RunMounts::RunMounts(const StepContext& context, const std::vector<plan::Mount>& mounts, KeyHasher& key,
                     KeyInputs& key_inputs)
    : context_(context) {
  for (const plan::Mount& mount : mounts) entries_.push_back({&mount, {}});
  // A mount inside another must come after it.
  std::ranges::stable_sort(entries_, {}, [](const Entry& entry) { return entry.mount->target; });

  for (auto& [mount, files] : entries_) {
    key.add("mount", mount->target.str());
    if (const auto* bind = std::get_if<plan::BindMount>(&mount->what)) {
      files = take(context, bind->from, request_of(bind->source));
      key.add("bind", files.digest).add("writable", bind->writable ? 1 : 0);
      key_inputs.add(files);
    } else if (const auto* cache = std::get_if<plan::CacheMount>(&mount->what)) {
      // What a cache holds, and which one it is, may change only how long the step takes.
      files = take(context, cache->from, request_of(cache->source));
      plan::CacheMount anonymous = *cache;
      anonymous.id.clear();
      key.add("cache", cache_identity(anonymous, files.digest)).add("writable", cache->writable ? 1 : 0);
    } else if (const auto* tmpfs = std::get_if<plan::TmpfsMount>(&mount->what)) {
      key.add("tmpfs", tmpfs->size).add("writable", tmpfs->writable ? 1 : 0);
    } else if (const auto* secret = std::get_if<plan::SecretMount>(&mount->what)) {
      key.add("secret", secret->id).add("variable", secret->variable).add("file", secret->as_file ? 1 : 0);
      key.add("uid", secret->uid)
          .add("gid", secret->gid)
          .add("mode", secret->mode)
          .add("required", secret->required ? 1 : 0);
    } else if (const auto* ssh = std::get_if<plan::SshMount>(&mount->what)) {
      key.add("ssh", ssh->id).add("uid", ssh->uid).add("gid", ssh->gid).add("mode", ssh->mode);
      key.add("required", ssh->required ? 1 : 0);
    } else {
      key.add("script", std::get<plan::ScriptMount>(mount->what).content);
      key_inputs.add("the script", std::get<plan::ScriptMount>(mount->what).content);
    }
  }
}

std::vector<RunSpec::Mount> RunMounts::load() const {
  std::vector<RunSpec::Mount> mounts;
  for (const auto& [mount, files] : entries_) {
    RunSpec::Mount& loaded = mounts.emplace_back(RunSpec::Mount{*mount});
    if (files.load) loaded.files = wrap(context_.engine.store, files.load().at(0).node);
    if (const auto* cache = std::get_if<plan::CacheMount>(&mount->what))
      loaded.identity = cache_identity(*cache, files.digest);
  }
  return mounts;
}

}  // namespace slipway::engine
