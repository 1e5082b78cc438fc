#include "build/run_mounts.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway::build {

RunMounts::RunMounts(const StepContext& context, const std::vector<plan::Mount>& mounts, KeyHasher& key,
                     Facts& facts)
    : context_(context) {
  for (const plan::Mount& mount : mounts) entries_.push_back({&mount, {}});
  // A mount inside another must come after it.
  std::ranges::stable_sort(entries_, {}, [](const Entry& entry) { return entry.mount->target; });

  for (auto& [mount, files] : entries_) {
    key.add("mount", mount->target.str());
    if (const auto* bind = std::get_if<plan::BindMount>(&mount->what)) {
      files = take(context, bind->from, {.pattern = bind->source.str(), .wildcards = false});
      key.add("bind", files.digest).add("writable", bind->writable ? 1 : 0);
      facts.add(files);
    } else if (const auto* cache = std::get_if<plan::CacheMount>(&mount->what)) {
      // What a cache holds, and which one it is, may change only how long the step takes.
      files = take(context, cache->from, {.pattern = cache->source.str(), .wildcards = false});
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
      facts.add("the script", std::get<plan::ScriptMount>(mount->what).content);
    }
  }
}

std::map<Digest, CacheFolder> RunMounts::acquire_caches(const Tasks::Running& task) const {
  std::map<Digest, const Entry*> wanted;
  for (const Entry& entry : entries_) {
    if (const auto* cache = std::get_if<plan::CacheMount>(&entry.mount->what)) {
      wanted.emplace(cache_identity(*cache, entry.files.digest), &entry);
    }
  }
  std::map<Digest, CacheFolder> held;
  for (const auto& [identity, entry] : wanted) {
    const auto load_seed = [&files = entry->files] {
      image::NodePtr seed = files.load().at(0).node;
      if (seed->is_folder()) return seed;
      throw Error(Fault::Step, "the source of a cache mount is a file").remedy("give a folder as source=");
    };
    held.emplace(identity,
                 acquire_cache(context_.engine.store, std::get<plan::CacheMount>(entry->mount->what),
                               identity, load_seed, task));
  }
  return held;
}

void RunMounts::attach_secret(Workspace& workspace, const RootPath& target,
                              const plan::SecretMount& secret) const {
  const auto& given = context_.engine.options.secrets;
  const auto found = given.find(secret.id);
  if (found == given.end() && secret.required) {
    throw Error(Fault::Step, "the secret " + quote(secret.id) + " is required, but was not given")
        .remedy("add --secret id=" + printable(secret.id) + ",src=FILE");
  }
  if (!secret.variable.empty())
    workspace.set_variable(secret.variable, found == given.end() ? "" : found->second);
  if (secret.as_file && found != given.end()) {
    workspace.mount({target, sandbox::MemoryFile{found->second, secret.mode, secret.uid, secret.gid}});
  }
}

void RunMounts::attach_agent(Workspace& workspace, const RootPath& target, const plan::SshMount& ssh,
                             Held& held) const {
  const auto& given = context_.engine.options.ssh_agents;
  const auto found = given.find(ssh.id);
  if (found == given.end() && ssh.required) {
    throw Error(Fault::Step, "the SSH agent " + quote(ssh.id) + " is required, but was not given")
        .remedy("add --ssh " + printable(ssh.id));
  }
  workspace.set_default("SSH_AUTH_SOCK", target.str());
  if (found == given.end()) return;
  held.agents.push_back(
      std::make_unique<SshRelay>(found->second->socket(), ssh, context_.engine.store.scratch()));
  workspace.mount({target, sandbox::HostPath{held.agents.back()->socket(), true}});
}

RunMounts::Held RunMounts::attach(Workspace& workspace, const Tasks::Running& task) const {
  Held held{.caches = acquire_caches(task)};
  for (const auto& [mount, files] : entries_) {
    const RootPath& target = mount->target;
    if (const auto* bind = std::get_if<plan::BindMount>(&mount->what)) {
      workspace.mount_tree(target, files.load().at(0).node, bind->writable);
    } else if (const auto* cache = std::get_if<plan::CacheMount>(&mount->what)) {
      workspace.mount({target, sandbox::HostPath{held.caches.at(cache_identity(*cache, files.digest)).path,
                                                 cache->writable}});
    } else if (const auto* tmpfs = std::get_if<plan::TmpfsMount>(&mount->what)) {
      workspace.mount({target, sandbox::Tmpfs{tmpfs->size, tmpfs->writable}});
    } else if (const auto* secret = std::get_if<plan::SecretMount>(&mount->what)) {
      attach_secret(workspace, target, *secret);
    } else if (const auto* ssh = std::get_if<plan::SshMount>(&mount->what)) {
      attach_agent(workspace, target, *ssh, held);
    } else {
      workspace.mount({target, sandbox::MemoryFile{std::get<plan::ScriptMount>(mount->what).content, 0755}});
    }
  }
  return held;
}

}  // namespace slipway::build
