#pragma once

#include <optional>
#include <thread>
#include <vector>

#include "base/files.hpp"
#include "base/process.hpp"
#include "plan/graph.hpp"

namespace slipway::engine {

// The agent that one --ssh offers: the user's own, or a private one that holds the given key files.
// The thread that makes it must outlive it.
class SshAgent {
 public:
  // One socket, or any number of key files; none means $SSH_AUTH_SOCK.
  explicit SshAgent(const std::vector<std::string>& paths);
  const fs::path& socket() const { return socket_; }

 private:
  void start(const std::vector<std::string>& keys);

  fs::path socket_;
  std::optional<TempDir> directory_;
  std::unique_ptr<Child> process_;
};

// A socket with a mount's owner and mode that leads to an agent, for as long as this lives. The agent's own
// socket would admit only its owner.
class SshRelay {
 public:
  SshRelay(fs::path agent, const plan::SshMount& mount, TempDir directory);
  ~SshRelay();
  fs::path socket() const { return directory_.path() / "agent"; }

 private:
  void serve() const;

  fs::path agent_;
  TempDir directory_;
  Fd listener_;
  Pipe stop_ = Pipe::create();
  std::jthread thread_;
};

}  // namespace slipway::engine
