#include "base/environment.hpp"
#include "base/text.hpp"
#include "engine/run/run_spec.hpp"

namespace slipway::engine {
namespace {

std::map<Digest, CacheDirectory> acquire_caches(const RunSpec& spec, store::Store& store,
                                                const std::function<void(std::string_view)>& print) {
  std::map<Digest, const RunSpec::Mount*> wanted;
  for (const RunSpec::Mount& mount : spec.mounts) {
    if (std::holds_alternative<plan::CacheMount>(mount.written.what)) wanted.emplace(mount.identity, &mount);
  }
  std::map<Digest, CacheDirectory> held;
  for (const auto& [identity, mount] : wanted) {
    const auto load_seed = [&store, &files = mount->files] {
      image::NodePtr seed = unwrap(store, files);
      if (seed->is_directory()) return seed;
      throw Error(Fault::Step, "the source of a cache mount is a file").remedy("give a directory as source=");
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

HeldMounts attach_mounts(const RunSpec& spec, Workspace& workspace, store::Store& store,
                         const Options& options, const std::function<void(std::string_view)>& print) {
  HeldMounts held{.caches = acquire_caches(spec, store, print)};
  for (const auto& [mount, files, identity] : spec.mounts) {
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

}  // namespace slipway::engine
