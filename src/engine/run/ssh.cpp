#include "engine/run/ssh.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/owners.hpp"
#include "base/text.hpp"

namespace slipway::engine {
namespace {

// `act` is bind or connect. An address holds 107 bytes, so the path goes through a descriptor of its
// directory.
Fd unix_socket(const fs::path& path, int (*act)(int, const sockaddr*, socklen_t)) {
  const Fd directory(::open(path.parent_path().c_str(), O_PATH | O_CLOEXEC), "a socket's directory");
  sockaddr_un address{.sun_family = AF_UNIX};
  (directory.path() + "/" + path.filename().string()).copy(address.sun_path, sizeof address.sun_path - 1);
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), path);
  if (act(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) socket.close();
  return socket;
}

// False when either end is gone, or does not read its answers.
bool pass_message(const Fd& from, const Fd& to) {
  std::array<char, 16 * kKiB> buffer{};
  const ssize_t count = ::recv(from.get(), buffer.data(), buffer.size(), 0);
  return count > 0 && ::send(to.get(), buffer.data(), count, MSG_NOSIGNAL | MSG_DONTWAIT) == count;
}

// OpenSSH wants LF after every line and nothing around the key, which one saved from a variable seldom has.
std::string key_text(const fs::path& file) {
  if (!is_file(file) && !fs::is_fifo(file)) return "";
  std::string text;
  for (const std::string& line : split(read_file(file, kMiB), '\n')) text += std::string(trim(line)) + "\n";
  return text.substr(std::min(text.find("-----BEGIN"), text.size()));
}

}  // namespace

SshAgent::SshAgent(const std::vector<std::string>& paths) {
  if (!paths.empty() && !(paths.size() == 1 && fs::is_socket(paths[0]))) {
    start(paths);
    return;
  }
  const std::string given = paths.empty() ? environment_variable("SSH_AUTH_SOCK").value_or("") : paths[0];
  if (!given.empty()) socket_ = fs::absolute(given);
  if (given.empty() || !unix_socket(socket_, ::connect)) {
    throw Error(Fault::Input,
                given.empty() ? "SSH_AUTH_SOCK is not set" : "no agent answers at " + quote(given))
        .remedy("start ssh-agent (sudo drops its variable), or name a key: --ssh default=FILE");
  }
}

void SshAgent::start(const std::vector<std::string>& keys) {
  require_program("ssh-agent", "openssh-client");
  socket_ = directory_.emplace().path() / "agent";
  process_.reset(new Child(start_command({.args = {"ssh-agent", "-D", "-a", socket_}})));
  for (int tries = 0; !unix_socket(socket_, ::connect); ++tries) {
    throw_if_interrupted();
    if (tries == 2000)
      throw Error(Fault::Host, "ssh-agent does not start").remedy("set TMPDIR to a short path");
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  for (const std::string& key : keys) {
    // From standard input, since ssh-add refuses a file that others may read.
    const Command add{
        .args = {"ssh-add", "-q", "-"},
        .env = {"SSH_AUTH_SOCK=" + socket_.string(), "SSH_ASKPASS=/bin/false", "SSH_ASKPASS_REQUIRE=force"},
        .input = key_text(key)};
    if (run_command(add).status == 0) continue;
    throw Error(Fault::Input,
                quote(key) + " is neither an agent's socket nor a private key without a passphrase")
        .remedy("add the key to ssh-agent, and write --ssh default");
  }
}

SshRelay::SshRelay(fs::path agent, const plan::SshMount& mount, TempDir directory)
    : agent_(std::move(agent)), directory_(std::move(directory)), listener_(unix_socket(socket(), ::bind)) {
  if (!listener_ || ::listen(listener_.get(), SOMAXCONN) != 0 || ::chmod(socket().c_str(), mount.mode) != 0 ||
      (is_real_root() && ::chown(socket().c_str(), mount.uid, mount.gid) != 0)) {
    throw os_error("create a socket for the SSH agent");
  }
  thread_ = std::jthread([this] { serve(); });
}

// A byte, since a child that is just starting may hold a copy of the pipe.
SshRelay::~SshRelay() { stop_.write.write("."); }

void SshRelay::serve() const {
  std::vector<Fd> ends;  // each client, and then its connection to the agent
  for (;;) {
    std::vector<pollfd> watched{{stop_.read.get(), POLLIN, 0}, {listener_.get(), POLLIN, 0}};
    for (const Fd& end : ends) watched.push_back({end.get(), POLLIN, 0});
    if (::poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched[0].revents != 0) return;
    for (size_t i = 0; i < ends.size(); ++i) {
      if (watched[i + 2].revents == 0 || !ends[i] || pass_message(ends[i], ends[i ^ 1])) continue;
      ends[i].close();
      ends[i ^ 1].close();
    }
    std::erase_if(ends, [](const Fd& end) { return !end; });
    if (watched[1].revents == 0) continue;
    Fd client(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC), "a client of the agent");
    if (Fd agent = unix_socket(agent_, ::connect); client && agent) {
      ends.push_back(std::move(client));
      ends.push_back(std::move(agent));
    }
  }
}

}  // namespace slipway::engine
