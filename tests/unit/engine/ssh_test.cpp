#include "engine/run/ssh.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <string>

#include "base/error.hpp"

namespace slipway::engine {
namespace {

// `connect_or_bind` is ::connect or ::bind.
Fd make_test_socket(const fs::path& path, decltype(&::connect) connect_or_bind) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.string().copy(address.sun_path, sizeof address.sun_path - 1);
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), path);
  EXPECT_EQ(connect_or_bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  return socket;
}

// Returns an empty string if the peer has disconnected.
std::string receive_text(const Fd& socket) {
  std::array<char, 64> buffer{};
  const size_t count = socket.read(buffer);
  return {buffer.data(), count};
}

TEST(SshRelay, GivesEachClientItsOwnConnectionToTheAgent) {
  const TempDir directory;
  const fs::path agent_path = directory.path() / "fake-agent";
  const Fd agent = make_test_socket(agent_path, ::bind);
  ASSERT_EQ(::listen(agent.get(), SOMAXCONN), 0);

  const SshRelay relay(agent_path, {.uid = ::getuid(), .gid = ::getgid(), .mode = 0660}, TempDir());
  EXPECT_EQ(fs::status(relay.socket()).permissions(), fs::perms{0660});

  Fd first_client = make_test_socket(relay.socket(), ::connect);
  const Fd first_at_agent(::accept(agent.get(), nullptr, nullptr), "the first connection");
  const Fd second_client = make_test_socket(relay.socket(), ::connect);
  Fd second_at_agent(::accept(agent.get(), nullptr, nullptr), "the second connection");

  first_client.write("first");
  second_client.write("second");
  EXPECT_EQ(receive_text(first_at_agent), "first");
  EXPECT_EQ(receive_text(second_at_agent), "second");

  // A disconnection at either end reaches the other end, and leaves other clients connected.
  first_client.close();
  EXPECT_EQ(receive_text(first_at_agent), "");
  second_at_agent.write("answer");
  EXPECT_EQ(receive_text(second_client), "answer");
  second_at_agent.close();
  EXPECT_EQ(receive_text(second_client), "");

  // An agent's socket is accepted only while the agent listens.
  EXPECT_EQ(SshAgent({agent_path}).socket(), agent_path);
  const fs::path stale_path = directory.path() / "stale";
  make_test_socket(stale_path, ::bind);
  EXPECT_THROW(SshAgent({stale_path}), Error);
}

}  // namespace
}  // namespace slipway::engine
