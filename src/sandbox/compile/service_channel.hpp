#pragma once

// Lets a container's supervisor call the compile cache of the build, which is in Slipway's main process.
//
// The two processes share one socket. Each call needs a connection of its own, since a call may wait for a
// download. The supervisor creates a connection as a pair of sockets, and passes one end over the shared
// socket.

#include <mutex>
#include <thread>
#include <vector>

#include "base/fd.hpp"
#include "compiles/service.hpp"

namespace slipway::sandbox {

// The supervisor's end. A call throws if Slipway has closed the connection.
class ServiceClient final : public compiles::Service {
 public:
  explicit ServiceClient(Fd socket) : socket_(std::move(socket)) {}

  std::vector<std::string> find_records(const Digest& key, Source source) override;
  std::optional<std::vector<std::string>> load_files(const Digest& key, const Digest& record) override;
  void add(const Digest& key, compiles::Result result) override;
  void report(const compiles::Report& report) override;
  compiles::Turn await_turn(const compiles::TurnRequest& request) override;
  void end_turn(uint64_t ticket, compiles::TurnEnding ending) override;

 private:
  std::vector<std::string> call(const std::vector<std::string>& request);
  Fd take_connection();

  Fd socket_;
  std::mutex mutex_;  // guards the member below
  std::vector<Fd> idle_connections_;
};

// Slipway's end. Answers calls on threads of its own.
class ServiceServer {
 public:
  explicit ServiceServer(compiles::Service& service);
  // The supervisor must have exited. Waits for the calls that are under way.
  ~ServiceServer();

  const Fd& supervisor_end() const { return supervisor_end_; }

 private:
  compiles::Service& service_;
  Fd supervisor_end_;
  std::jthread accepting_thread_;
};

}  // namespace slipway::sandbox
