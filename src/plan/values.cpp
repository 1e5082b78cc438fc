// Validates the ports of a Dockerfile's EXPOSE and the signal of its STOPSIGNAL, and expands port ranges.

#include "plan/values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::plan {
namespace {

const std::vector<std::string>& standard_signal_names() {
  static const std::vector<std::string> kNames{
      "SIGABRT", "SIGALRM",   "SIGBUS",  "SIGCHLD",   "SIGCLD",   "SIGCONT", "SIGFPE",  "SIGHUP",  "SIGILL",
      "SIGINT",  "SIGIO",     "SIGIOT",  "SIGKILL",   "SIGPIPE",  "SIGPOLL", "SIGPROF", "SIGPWR",  "SIGQUIT",
      "SIGSEGV", "SIGSTKFLT", "SIGSTOP", "SIGSYS",    "SIGTERM",  "SIGTRAP", "SIGTSTP", "SIGTTIN", "SIGTTOU",
      "SIGURG",  "SIGUSR1",   "SIGUSR2", "SIGVTALRM", "SIGWINCH", "SIGXCPU", "SIGXFSZ"};
  return kNames;
}

bool is_number_from_1_to(int maximum, std::string_view text) {
  const std::optional<int> number = parse_number<int>(text);
  return number && *number >= 1 && *number <= maximum;
}

// The 31 real-time signals are named from both ends of their range, as `kill -l` shows them:
// SIGRTMIN, SIGRTMIN+1 to SIGRTMIN+15, SIGRTMAX-14 to SIGRTMAX-1, and SIGRTMAX.
bool is_real_time_signal(std::string_view name) {
  constexpr int kMaxOffsetFromFirst = 15;
  constexpr int kMaxOffsetFromLast = 14;
  if (consume_prefix(name, "SIGRTMIN+")) return is_number_from_1_to(kMaxOffsetFromFirst, name);
  if (consume_prefix(name, "SIGRTMAX-")) return is_number_from_1_to(kMaxOffsetFromLast, name);
  return name == "SIGRTMIN" || name == "SIGRTMAX";
}

}  // namespace

std::vector<std::string> parse_ports(std::string_view text) {
  const size_t last_colon = text.rfind(':');
  const std::string_view container_part =
      last_colon == std::string_view::npos ? text : text.substr(last_colon + 1);
  const auto [range, protocol_text] = cut(container_part, '/');

  std::string protocol = lower(protocol_text.value_or(""));
  if (protocol.empty()) protocol = "tcp";
  const bool is_valid_protocol = protocol == "tcp" || protocol == "udp" || protocol == "sctp";

  const auto [first_text, last_text] = cut(range, '-');
  const std::optional<uint16_t> first = parse_number<uint16_t>(first_text);
  const std::optional<uint16_t> last = parse_number<uint16_t>(last_text.value_or(first_text));
  const bool is_valid_range = first && last && *first <= *last;

  if (!is_valid_range || !is_valid_protocol) {
    throw Error(Fault::Input, quote(text) + " is not a port")
        .remedy(
            "write a number up to 65535 or a range, optionally with /tcp, /udp or /sctp: 80, 8000-8010/udp");
  }

  std::vector<std::string> ports;
  for (unsigned port = *first; port <= *last; ++port) ports.push_back(fmt::format("{}/{}", port, protocol));
  return ports;
}

void validate_signal(std::string_view text) {
  const bool is_number = parse_number<int>(text).value_or(0) != 0;
  if (is_number) return;

  std::string name = upper(text);
  if (!name.starts_with("SIG")) name.insert(0, "SIG");
  if (std::ranges::count(standard_signal_names(), name) != 0 || is_real_time_signal(name)) return;

  throw Error(Fault::Input, quote(text) + " is not a signal")
      .remedy(suggest(name, standard_signal_names(), "give a name, such as SIGTERM, or a number"));
}

}  // namespace slipway::plan
