#pragma once

// SSH agent forwarding, for `RUN --mount=type=ssh` and for git sources.
//
// An SSH agent holds private keys, and signs for any client that connects to its Unix socket.
// A step can therefore log in to a server without ever seeing a key:
//
//   ssh in the container  ->  SshRelay's socket  ->  SshAgent's socket

#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/fd.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "plan/graph.hpp"

namespace slipway::engine {

// The agent of one --ssh flag: either the user's running agent, or a private ssh-agent process.
// The thread that creates an SshAgent must outlive the object, since a private agent ends with that thread.
class SshAgent {
 public:
  // `paths` selects the agent:
  //   - With no path, the agent is at $SSH_AUTH_SOCK.
  //   - With the path of one socket, the agent is at that socket.
  //   - Otherwise the paths are private key files, which are loaded into a new private agent.
  // Throws an input error if the agent does not answer, or if a key cannot be loaded.
  explicit SshAgent(const std::vector<std::string>& paths);

  const fs::path& socket() const { return socket_; }

 private:
  void use_running_agent(const std::string& socket_path);
  void start_private_agent();
  void add_key(const std::string& key_file) const;

  fs::path socket_;

  // These two members are set only for a private agent.
  std::optional<TempDir> socket_directory_;
  std::unique_ptr<Child> process_;
};

// A Unix socket that forwards each connection to an agent, until the relay is destroyed.
//
// The agent's socket cannot be mounted directly, because that socket admits only its owner.
// The relay's socket has the owner and mode that the mount asks for.
class SshRelay {
 public:
  // Creates the socket in `directory`, and starts a thread that serves the clients.
  SshRelay(fs::path agent_socket, const plan::SshMount& mount, TempDir directory);
  ~SshRelay();

  // The socket to mount into the container.
  fs::path socket() const { return directory_.path() / "agent"; }

 private:
  void serve_until_stopped() const;

  fs::path agent_socket_;
  TempDir directory_;
  Fd listener_;
  Pipe stop_pipe_ = Pipe::create();  // becomes readable when the thread must stop
  std::jthread thread_;  // declared last, so that the thread is joined before the descriptors close
};

}  // namespace slipway::engine
