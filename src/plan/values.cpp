#include "plan/values.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace slipway::plan {
namespace {

// Go's quoted form of one character, which is `bytes` in UTF-8.
std::string escaped(char32_t c, std::string_view bytes, char mark) {
  const auto code = static_cast<uint32_t>(c);
  if (c == static_cast<char32_t>(mark) || c == '\\') return {'\\', static_cast<char>(c)};
  if (c >= '\a' && c <= '\r') return {'\\', std::string_view("abtnvfr")[c - '\a']};
  if (c < ' ' || c == 0x7f || c >= kInvalidByteBase) return fmt::format("\\x{:02x}", code & 0xffU);
  const bool invisible = (c >= 0x80 && c <= 0xa0) || c == 0xad || (c >= 0x2000 && c <= 0x200f) ||
                         (c >= 0x2028 && c <= 0x202f) || c == 0x3000 || c == 0xfeff;
  return invisible ? fmt::format("\\u{:04x}", code) : std::string(bytes);
}

std::string go_quoted(std::string_view text) {
  std::string result = "\"";
  while (!text.empty()) {
    const char* start = text.data();
    const char32_t c = take_character(text);
    result += escaped(c, {start, text.data()}, '"');
  }
  return result + '"';
}

// Go prints a number that is asked for in quotes as the character with that code.
std::string as_character(int number) {
  if (number >= 0x800) return fmt::format("'\\U{:08x}'", number);
  const std::string bytes = number < 0x80 ? std::string{static_cast<char>(number)}
                                          : std::string{static_cast<char>(0xc0 | number >> 6),
                                                        static_cast<char>(0x80 | (number & 0x3f))};
  return "'" + escaped(static_cast<char32_t>(number), bytes, '\'') + "'";
}

// `count` units of 10^-digits, with no needless zeros.
std::string decimal(int64_t count, size_t digits) {
  std::string text = fmt::format("{:0{}}", count, digits + 1);
  text.insert(text.size() - digits, ".");
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string duration(int64_t nanoseconds) {
  constexpr int64_t kSecond = 1'000'000'000;
  if (nanoseconds != 0 && nanoseconds < kSecond) return decimal(nanoseconds, 6) + "ms";
  const int64_t minutes = nanoseconds / (60 * kSecond);
  const std::string hours = minutes >= 60 ? fmt::format("{}h", minutes / 60) : "";
  return hours + (minutes > 0 ? fmt::format("{}m", minutes % 60) : "") +
         decimal(nanoseconds % (60 * kSecond), 9) + "s";
}

bool is_real_time_signal(std::string_view name) {
  if (name == "RTMIN" || name == "RTMAX") return true;
  const int most = consume_prefix(name, "RTMIN+") ? 15 : (consume_prefix(name, "RTMAX-") ? 14 : 0);
  const int offset = parse_number<int>(name).value_or(0);
  return offset >= 1 && offset <= most;
}

}  // namespace

std::vector<std::string> parse_ports(std::string_view text) {
  const auto [range, given] = cut(text.substr(text.rfind(':') + 1), '/');
  const std::string protocol = given && !given->empty() ? lower(*given) : "tcp";
  const auto [low, high] = cut(range, '-');
  const auto first = parse_number<uint16_t>(low);
  const auto last = high ? parse_number<uint16_t>(*high) : first;
  if (!first || !last || *last < *first || (protocol != "tcp" && protocol != "udp" && protocol != "sctp")) {
    throw Error(Fault::Input, quote(text) + " is not a port")
        .remedy("write a number up to 65535 or a range, then perhaps /tcp, /udp or /sctp: 80, 8000-8010/udp");
  }
  std::vector<std::string> ports;
  for (unsigned port = *first; port <= *last; ++port) ports.push_back(fmt::format("{}/{}", port, protocol));
  return ports;
}

void require_signal(std::string_view text) {
  const std::vector<std::string> names = split(
      "SIGABRT SIGALRM SIGBUS SIGCHLD SIGCLD SIGCONT SIGFPE SIGHUP SIGILL SIGINT SIGIO SIGIOT SIGKILL "
      "SIGPIPE SIGPOLL SIGPROF SIGPWR "
      "SIGQUIT SIGSEGV SIGSTKFLT SIGSTOP SIGSYS SIGTERM SIGTRAP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGUSR1 "
      "SIGUSR2 SIGVTALRM SIGWINCH SIGXCPU SIGXFSZ",
      ' ');
  std::string name = upper(text);
  if (!name.starts_with("SIG")) name.insert(0, "SIG");
  if (parse_number<int>(text).value_or(0) != 0 || std::ranges::count(names, name) != 0 ||
      is_real_time_signal(name.substr(3)))
    return;
  throw Error(Fault::Input, quote(text) + " is not a signal")
      .remedy(suggest(name, names, "give a name, such as SIGTERM, or a number"));
}

std::string history_form(const std::vector<std::string>& args) {
  std::vector<std::string> items;
  items.reserve(args.size());
  for (const std::string& arg : args) items.push_back(go_quoted(arg));
  return "[" + join(items, " ") + "]";
}

std::string history_form(const image::Healthcheck& check) {
  return fmt::format(R"(&{{{} "{}" "{}" "{}" "{}" {}}})", history_form(check.test), duration(check.interval),
                     duration(check.timeout), duration(check.start_period), duration(check.start_interval),
                     as_character(check.retries));
}

}  // namespace slipway::plan
