// Sends and receives one open file descriptor over a Unix socket, with SCM_RIGHTS.

#include "sandbox/supervisor/descriptor_passing.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"

namespace slipway::sandbox {
namespace {

// A message with room for one descriptor. The data byte tells a message from end-of-file.
// The header points into the struct, so the struct must not be copied.
struct DescriptorMessage {
  char byte = 0;
  iovec data{.iov_base = &byte, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace

std::pair<Fd, Fd> create_socket_pair(int type) {
  std::array<int, 2> sockets{};
  if (::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, sockets.data()) != 0) throw os_error("create a socket");
  return {Fd(sockets.front(), "a socket"), Fd(sockets.back(), "a socket")};
}

void send_descriptor(const Fd& socket, const Fd& file) {
  DescriptorMessage message;
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_len = CMSG_LEN(sizeof(int));
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  const int descriptor = file.get();
  std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);

  if (::sendmsg(socket.get(), &message.header, 0) < 0) throw os_error("reach a container's supervisor");
}

Fd receive_descriptor(const Fd& socket, const std::string& name) {
  DescriptorMessage message;
  if (TEMP_FAILURE_RETRY(::recvmsg(socket.get(), &message.header, MSG_CMSG_CLOEXEC)) <= 0) return {};

  const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  if (rights == nullptr) return {};
  int descriptor = -1;
  std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
  return {descriptor, name};
}

}  // namespace slipway::sandbox
