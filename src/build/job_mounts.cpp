#include "base/text.hpp"
#include "build/job.hpp"

namespace slipway::build {
namespace {

std::map<Digest, CacheFolder> acquire_caches(const Job& job, store::Store& store,
                                             const std::function<void(std::string_view)>& print) {
  std::map<Digest, const Job::Mount*> wanted;
  for (const Job::Mount& mount : job.mounts) {
    if (std::holds_alternative<plan::CacheMount>(mount.written.what)) wanted.emplace(mount.identity, &mount);
  }
  std::map<Digest, CacheFolder> held;
  for (const auto& [identity, mount] : wanted) {
    const auto load_seed = [&store, &files = mount->files] {
      image::NodePtr seed = unwrap(store, files);
      if (seed->is_folder()) return seed;
      throw Error(Fault::Step, "the source of a cache mount is a file").remedy("give a folder as source=");
    };
    held.emplace(identity, acquire_cache(store, std::get<plan::CacheMount>(mount->written.what), identity,
                                         load_seed, print));
  }
  return held;
}

void attach_secret(Workspace& workspace, const RootPath& target, const plan::SecretMount& secret,
                   const Options& options) {
  const auto found = options.secrets.find(secret.id);
  const bool is_given = found != options.secrets.end();
  if (!is_given && secret.required) {
    throw Error(Fault::Step, "the secret " + quote(secret.id) + " is required, but was not given")
        .remedy("add --secret id=" + printable(secret.id) + ",src=FILE");
  }
  if (!secret.variable.empty()) workspace.set_variable(secret.variable, is_given ? found->second : "");
  if (secret.as_file && is_given)
    workspace.mount({target, sandbox::MemoryFile{found->second, secret.mode, secret.uid, secret.gid}});
}

const SshAgent* agent_for(const plan::SshMount& ssh, const Options& options) {
  if (options.ssh_agents.contains(ssh.id)) return options.ssh_agents.at(ssh.id).get();
  if (!ssh.required) return nullptr;
  throw Error(Fault::Step, "the SSH agent " + quote(ssh.id) + " is required, but was not given")
      .remedy("add --ssh " + printable(ssh.id));
}

}  // namespace

Attached attach_mounts(const Job& job, Workspace& workspace, store::Store& store, const Options& options,
                       const std::function<void(std::string_view)>& print) {
  Attached held{.caches = acquire_caches(job, store, print)};
  for (const auto& [mount, files, identity] : job.mounts) {
    const RootPath& target = mount.target;
    if (const auto* bind = std::get_if<plan::BindMount>(&mount.what)) {
      workspace.mount_tree(target, files, bind->writable);
    } else if (const auto* cache = std::get_if<plan::CacheMount>(&mount.what)) {
      workspace.mount({target, sandbox::HostPath{held.caches.at(identity).path, cache->writable}});
    } else if (const auto* tmpfs = std::get_if<plan::TmpfsMount>(&mount.what)) {
      workspace.mount({target, sandbox::Tmpfs{tmpfs->size, tmpfs->writable}});
    } else if (const auto* secret = std::get_if<plan::SecretMount>(&mount.what)) {
      attach_secret(workspace, target, *secret, options);
    } else if (const auto* ssh = std::get_if<plan::SshMount>(&mount.what)) {
      workspace.set_default("SSH_AUTH_SOCK", target.str());
      if (const SshAgent* agent = agent_for(*ssh, options)) {
        held.agents.push_back(std::make_unique<SshRelay>(agent->socket(), *ssh, store.scratch()));
        workspace.mount({target, sandbox::HostPath{held.agents.back()->socket(), true}});
      }
    } else {
      workspace.mount({target, sandbox::MemoryFile{std::get<plan::ScriptMount>(mount.what).content, 0755}});
    }
  }
  return held;
}

}  // namespace slipway::build
