// Forwards an SSH agent through a relay, for `RUN --mount=type=ssh` and for git sources.
//
// The relay does not parse the agent protocol. For each client, the relay opens a separate connection to the
// agent, and copies bytes in both directions. A single thread serves all connections with poll().

#include "engine/run/ssh.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <utility>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/owners.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace slipway::engine {
namespace {

// A new ssh-agent is polled until its socket accepts connections, for about ten seconds in all.
// The interval is short because the build waits for the agent.
constexpr std::chrono::milliseconds kAgentPollInterval{5};
constexpr int kMaxAgentPolls = 2000;

// Bounds the memory that is wasted if the user names a large file that is not a key.
constexpr size_t kMaxKeyFileSize = kMiB;
// The most bytes that the relay copies at a time. A longer message takes several rounds of poll().
constexpr size_t kRelayBufferSize = 16 * kKiB;

enum class SocketRole { Client, Server };

// Connects a client socket to `path`, or binds a server socket to `path`. Returns a closed Fd on failure.
Fd open_unix_socket(const fs::path& path, SocketRole role) {
  // A socket address has room for a path of only 107 bytes.
  // The path /proc/self/fd/N/NAME is short, however deep the socket's directory is.
  const Fd directory(::open(path.parent_path().c_str(), O_PATH | O_CLOEXEC), "a socket's directory");
  const std::string short_path = directory.path() + "/" + path.filename().string();
  sockaddr_un address{.sun_family = AF_UNIX};
  short_path.copy(address.sun_path, sizeof address.sun_path - 1);

  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), path);
  const auto connect_or_bind = role == SocketRole::Client ? ::connect : ::bind;
  const int result =
      connect_or_bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  if (result != 0) socket.close();
  return socket;
}

bool accepts_connections(const fs::path& socket) {
  return static_cast<bool>(open_unix_socket(socket, SocketRole::Client));
}

// Returns a key in the form that OpenSSH requires: no text before the key, and a plain LF after every line.
// A key that was saved from an environment variable seldom has that form.
// Returns an empty string if the file holds no key.
std::string read_private_key(const fs::path& file) {
  if (!is_file(file) && !fs::is_fifo(file)) return "";

  std::string text;
  for (const std::string& line : split(read_file(file, kMaxKeyFileSize), '\n')) {
    text += trim(line);
    text += '\n';
  }

  const size_t key_start = text.find("-----BEGIN");
  if (key_start == std::string::npos) return "";
  return text.substr(key_start);
}

// A client of the relay, and that client's connection to the agent.
struct RelayConnection {
  Fd client;
  Fd agent;
};

// The positions in the relay's poll() list. After the two fixed entries, each connection has two entries.
constexpr size_t kStopPipePollIndex = 0;
constexpr size_t kListenerPollIndex = 1;
constexpr size_t kFirstConnectionPollIndex = 2;

std::vector<pollfd> make_poll_list(const Fd& stop_pipe, const Fd& listener,
                                   const std::vector<RelayConnection>& connections) {
  std::vector<pollfd> poll_list;
  const auto watch = [&](const Fd& fd) { poll_list.push_back({.fd = fd.get(), .events = POLLIN}); };
  watch(stop_pipe);
  watch(listener);
  for (const RelayConnection& connection : connections) {
    watch(connection.client);
    watch(connection.agent);
  }
  return poll_list;
}

// Copies the bytes that `from` has ready. Returns false if either peer has disconnected.
// Also returns false if the receiver has stopped reading, since a blocked send() would stall every client.
bool forward_bytes(const Fd& from, const Fd& to) {
  std::array<char, kRelayBufferSize> buffer{};
  const ssize_t received = ::recv(from.get(), buffer.data(), buffer.size(), 0);
  if (received <= 0) return false;
  return ::send(to.get(), buffer.data(), received, MSG_NOSIGNAL | MSG_DONTWAIT) == received;
}

// Forwards the data that poll() has reported, and removes the connections that have ended.
void serve_ready_connections(std::vector<RelayConnection>& connections,
                             const std::vector<pollfd>& poll_list) {
  size_t poll_index = kFirstConnectionPollIndex;
  for (RelayConnection& connection : connections) {
    const bool client_is_ready = poll_list[poll_index].revents != 0;
    const bool agent_is_ready = poll_list[poll_index + 1].revents != 0;
    poll_index += 2;

    bool is_open = true;
    if (client_is_ready) is_open = forward_bytes(connection.client, connection.agent);
    if (is_open && agent_is_ready) is_open = forward_bytes(connection.agent, connection.client);
    if (!is_open) {
      connection.client.close();
      connection.agent.close();
    }
  }
  std::erase_if(connections, [](const RelayConnection& connection) { return !connection.client; });
}

}  // namespace

SshAgent::SshAgent(const std::vector<std::string>& paths) {
  if (paths.empty()) {
    use_running_agent(environment_variable("SSH_AUTH_SOCK").value_or(""));
  } else if (paths.size() == 1 && fs::is_socket(paths.front())) {
    use_running_agent(paths.front());
  } else {
    start_private_agent();
    for (const std::string& key_file : paths) add_key(key_file);
  }
}

void SshAgent::use_running_agent(const std::string& socket_path) {
  const std::string remedy =
      "start ssh-agent (sudo drops SSH_AUTH_SOCK), or name a key file: --ssh default=FILE";
  if (socket_path.empty()) throw Error(Fault::Input, "SSH_AUTH_SOCK is not set").remedy(remedy);

  socket_ = fs::absolute(socket_path);
  if (!accepts_connections(socket_)) {
    throw Error(Fault::Input, "no agent answers at " + quote(socket_path)).remedy(remedy);
  }
}

void SshAgent::start_private_agent() {
  require_program("ssh-agent", "openssh-client");
  socket_directory_.emplace();
  socket_ = socket_directory_->path() / "agent";

  // -D keeps the agent in the foreground, so that the agent remains a child of this process.
  const Command ssh_agent{.args = {"ssh-agent", "-D", "-a", socket_}};
  // std::make_unique would have to move the Child, which is not movable.
  process_.reset(new Child(start_command(ssh_agent)));

  for (int polls = 0; !accepts_connections(socket_); ++polls) {
    throw_if_interrupted();
    if (polls == kMaxAgentPolls) {
      // ssh-agent binds the socket by its full path, which may be too long for a socket address.
      throw Error(Fault::Host, "ssh-agent does not start").remedy("set TMPDIR to a short path");
    }
    std::this_thread::sleep_for(kAgentPollInterval);
  }
}

void SshAgent::add_key(const std::string& key_file) const {
  // The key goes through standard input, because ssh-add refuses a key file that other users may read.
  // The SSH_ASKPASS variables make ssh-add fail at once, instead of prompting for a passphrase.
  const Command ssh_add{
      .args = {"ssh-add", "-q", "-"},
      .env = {"SSH_AUTH_SOCK=" + socket_.string(), "SSH_ASKPASS=/bin/false", "SSH_ASKPASS_REQUIRE=force"},
      .input = read_private_key(key_file)};

  if (run_command(ssh_add).status != 0) {
    throw Error(Fault::Input,
                quote(key_file) + " is neither an agent's socket nor a private key without a passphrase")
        .remedy("add the key to ssh-agent, and write --ssh default");
  }
}

SshRelay::SshRelay(fs::path agent_socket, const plan::SshMount& mount, TempDir directory)
    : agent_socket_(std::move(agent_socket)),
      directory_(std::move(directory)),
      listener_(open_unix_socket(socket(), SocketRole::Server)) {
  const std::string action = "create a socket for the SSH agent";
  if (!listener_ || ::listen(listener_.get(), SOMAXCONN) != 0) throw os_error(action);
  if (::chmod(socket().c_str(), mount.mode) != 0) throw os_error(action);
  // A rootless process cannot give a file to another user.
  if (is_real_root() && ::chown(socket().c_str(), mount.uid, mount.gid) != 0) throw os_error(action);

  thread_ = std::jthread([this] { serve_until_stopped(); });
}

SshRelay::~SshRelay() {
  // Closing the pipe might not wake the thread, because a child process that is just starting may hold a
  // copy of the write end. Writing a byte always wakes the thread.
  stop_pipe_.write.write(".");
}

void SshRelay::serve_until_stopped() const {
  std::vector<RelayConnection> connections;
  while (true) {
    std::vector<pollfd> poll_list = make_poll_list(stop_pipe_.read, listener_, connections);
    if (::poll(poll_list.data(), poll_list.size(), /*timeout=*/-1) < 0) continue;
    if (poll_list[kStopPipePollIndex].revents != 0) return;

    serve_ready_connections(connections, poll_list);

    const bool has_new_client = poll_list[kListenerPollIndex].revents != 0;
    if (has_new_client) {
      Fd client(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC), "a client of the agent");
      Fd agent = open_unix_socket(agent_socket_, SocketRole::Client);
      if (client && agent) connections.push_back({.client = std::move(client), .agent = std::move(agent)});
    }
  }
}

}  // namespace slipway::engine
