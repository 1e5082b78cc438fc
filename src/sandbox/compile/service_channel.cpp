// Encodes the calls of compiles::Service. A request or a reply is a list of texts: their count, and then each
// text's size and bytes. Both sides are the same executable, so the encoding needs no version.

#include "sandbox/compile/service_channel.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "sandbox/supervisor/descriptor_passing.hpp"

namespace slipway::sandbox {
namespace {

using compiles::Report;
using compiles::Service;
using Texts = std::vector<std::string>;

// The first text of a request has the function's number, and the arguments that are small.
enum class Function { FindRecords, LoadFiles, Add, Report, AwaitTurn, EndTurn };

constexpr double kMicrosecondsPerSecond = 1e6;

uint64_t to_microseconds(double seconds) { return static_cast<uint64_t>(seconds * kMicrosecondsPerSecond); }
double from_microseconds(uint64_t count) { return static_cast<double>(count) / kMicrosecondsPerSecond; }

Encoder request_for(Function function) {
  Encoder out;
  out.number(static_cast<uint64_t>(function));
  return out;
}

void send_bytes(const Fd& socket, const void* data, size_t size) {
  std::string_view unsent(static_cast<const char*>(data), size);
  while (!unsent.empty()) {
    const ssize_t sent = TEMP_FAILURE_RETRY(::send(socket.get(), unsent.data(), unsent.size(), MSG_NOSIGNAL));
    if (sent < 0) throw os_error("reach the compile cache");
    unsent.remove_prefix(sent);
  }
}

void receive_bytes(const Fd& socket, void* data, size_t size) {
  for (size_t received = 0; received < size;) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        ::recv(socket.get(), static_cast<char*>(data) + received, size - received, MSG_WAITALL));
    if (count <= 0) throw os_error("reach the compile cache", count == 0 ? ECONNRESET : errno);
    received += count;
  }
}

void send_texts(const Fd& socket, const Texts& texts) {
  std::vector<uint64_t> sizes{texts.size()};
  for (const std::string& text : texts) sizes.push_back(text.size());
  send_bytes(socket, sizes.data(), sizes.size() * sizeof(uint64_t));
  for (const std::string& text : texts) send_bytes(socket, text.data(), text.size());
}

Texts receive_texts(const Fd& socket) {
  uint64_t count = 0;
  receive_bytes(socket, &count, sizeof count);
  std::vector<uint64_t> sizes(count);
  receive_bytes(socket, sizes.data(), count * sizeof(uint64_t));

  Texts texts;
  for (const uint64_t size : sizes) receive_bytes(socket, texts.emplace_back(size, '\0').data(), size);
  return texts;
}

Report decode_report(Decoder& in) {
  return {.outcome = static_cast<Report::Outcome>(in.number()),
          .role = static_cast<compiles::Role>(in.number()),
          .reason = std::string(in.text()),
          .seconds_saved = from_microseconds(in.number()),
          .seconds_running = from_microseconds(in.number()),
          .key = in.digest(),
          .key_parts = {in.digest(), in.digest(), in.digest(), in.digest(), in.digest()}};
}

compiles::TurnRequest decode_turn_request(Decoder& in) {
  return {.ticket = in.number(),
          .key = in.digest(),
          .is_useful_to_others = in.boolean(),
          .is_under_serial_make = in.boolean(),
          .has_looked_again = in.boolean()};
}

Texts answer(Service& service, Texts request) {
  const std::string header = std::move(request.at(0));
  request.erase(request.begin());
  Decoder in(header);
  const auto function = static_cast<Function>(in.number());
  if (function == Function::Report) {
    service.report(decode_report(in));
    return {};
  }
  if (function == Function::AwaitTurn) {
    const compiles::Turn turn = service.await_turn(decode_turn_request(in));
    return {Encoder().number(static_cast<uint64_t>(turn)).bytes()};
  }
  if (function == Function::EndTurn) {
    const uint64_t ticket = in.number();
    service.end_turn(ticket, static_cast<compiles::TurnEnding>(in.number()));
    return {};
  }

  const Digest key = in.digest();
  if (function == Function::FindRecords)
    return service.find_records(key, static_cast<Service::Source>(in.number()));
  if (function == Function::Add) {
    service.add(key, {.record = std::string(in.text()),
                      .files = std::move(request),
                      .seconds = from_microseconds(in.number())});
    return {};
  }

  // An empty reply means that there is no result. A result may have no files, so an empty text is appended.
  std::optional<Texts> files = service.load_files(key, in.digest());
  if (!files) return {};
  files->emplace_back();
  return std::move(*files);
}

// Ends when the supervisor exits, or when the build is interrupted.
void serve_connection(Service& service, const Fd& connection) {
  try {
    while (true) send_texts(connection, answer(service, receive_texts(connection)));
  } catch (const std::exception&) {
    ::shutdown(connection.get(), SHUT_RDWR);
  }
}

void accept_connections(Service& service, const Fd& socket, const StopSource* stop_source) {
  std::vector<std::jthread> threads;
  while (Fd connection = receive_descriptor(socket, "a container's compiles")) {
    try {
      threads.emplace_back([&service, stop_source, connection = std::move(connection)] {
        const StopScope stop_scope(stop_source);
        serve_connection(service, connection);
      });
    } catch (const std::system_error&) {
      // The connection is closed, so the compile runs without the cache.
    }
  }
}

}  // namespace

Fd ServiceClient::take_connection() {
  const std::lock_guard lock(mutex_);
  if (idle_connections_.empty()) {
    auto [own_end, other_end] = create_socket_pair(SOCK_STREAM);
    send_descriptor(socket_, other_end);
    return std::move(own_end);
  }
  Fd connection = std::move(idle_connections_.back());
  idle_connections_.pop_back();
  return connection;
}

Texts ServiceClient::call(const Texts& request) {
  Fd connection = take_connection();
  send_texts(connection, request);
  Texts reply = receive_texts(connection);

  const std::lock_guard lock(mutex_);
  idle_connections_.push_back(std::move(connection));
  return reply;
}

Texts ServiceClient::find_records(const Digest& key, Source source) {
  return call({request_for(Function::FindRecords).digest(key).number(static_cast<uint64_t>(source)).bytes()});
}

std::optional<Texts> ServiceClient::load_files(const Digest& key, const Digest& record) {
  Texts files = call({request_for(Function::LoadFiles).digest(key).digest(record).bytes()});
  if (files.empty()) return std::nullopt;
  files.pop_back();
  return files;
}

void ServiceClient::add(const Digest& key, compiles::Result result) {
  Texts request = std::move(result.files);
  Encoder header = request_for(Function::Add);
  request.insert(request.begin(),
                 header.digest(key).text(result.record).number(to_microseconds(result.seconds)).bytes());
  call(request);
}

void ServiceClient::report(const Report& report) {
  Encoder out = request_for(Function::Report);
  out.number(static_cast<uint64_t>(report.outcome)).number(static_cast<uint64_t>(report.role));
  out.text(report.reason).number(to_microseconds(report.seconds_saved));
  out.number(to_microseconds(report.seconds_running)).digest(report.key);
  const auto& [subject, compiler, arguments, variables, sources] = report.key_parts;
  out.digest(subject).digest(compiler).digest(arguments).digest(variables).digest(sources);
  try {
    call({out.bytes()});
  } catch (const Error&) {
    // Lost statistics must not fail a compile.
  }
}

compiles::Turn ServiceClient::await_turn(const compiles::TurnRequest& request) {
  Encoder out = request_for(Function::AwaitTurn);
  out.number(request.ticket).digest(request.key).boolean(request.is_useful_to_others);
  out.boolean(request.is_under_serial_make).boolean(request.has_looked_again);
  const Texts reply = call({out.bytes()});
  return static_cast<compiles::Turn>(Decoder(reply.at(0)).number());
}

void ServiceClient::end_turn(uint64_t ticket, compiles::TurnEnding ending) {
  try {
    call({request_for(Function::EndTurn).number(ticket).number(static_cast<uint64_t>(ending)).bytes()});
  } catch (const Error&) {
    // The build has been interrupted, and drops its whole queue.
  }
}

ServiceServer::~ServiceServer() {
  supervisor_end_.close();
  service_.end_waits();
}

ServiceServer::ServiceServer(Service& service) : service_(service) {
  auto [own_end, other_end] = create_socket_pair(SOCK_SEQPACKET);
  supervisor_end_ = std::move(other_end);
  accepting_thread_ =
      std::jthread([&service, stop_source = StopScope::current(), socket = std::move(own_end)] {
        accept_connections(service, socket, stop_source);
      });
}

}  // namespace slipway::sandbox
