// Reads a user name or a password from standard input, with the terminal's echo turned off for a password.

#include "cli/prompt.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/interrupt.hpp"
#include "base/units.hpp"

namespace slipway::cli {
namespace {

// Bounds the read if a large file is redirected to standard input by mistake.
constexpr size_t kMaxPasswordSize = 64 * kKiB;

enum class ReadUntil { EndOfLine, EndOfInput };

// Turns off the terminal's echo for the lifetime of the object.
class EchoDisabled {
 public:
  EchoDisabled() {
    if (::tcgetattr(STDIN_FILENO, &original_settings_) != 0) throw os_error("read the terminal's settings");

    // ECHONL still echoes the newline, so that later output starts on a new line.
    termios settings = original_settings_;
    settings.c_lflag &= ~tcflag_t{ECHO};
    settings.c_lflag |= ECHONL;
    if (::tcsetattr(STDIN_FILENO, TCSANOW, &settings) != 0) throw os_error("turn the terminal's echo off");
  }
  EchoDisabled(const EchoDisabled&) = delete;
  EchoDisabled& operator=(const EchoDisabled&) = delete;
  ~EchoDisabled() { ::tcsetattr(STDIN_FILENO, TCSANOW, &original_settings_); }

 private:
  termios original_settings_{};
};

// Ctrl-C must end the wait with an exception, so that the echo is turned on again.
void wait_for_input(const Fd& input) {
  std::array<pollfd, 2> descriptors{
      {{.fd = input.get(), .events = POLLIN}, {.fd = interrupt_descriptor(), .events = POLLIN}}};
  while (::poll(descriptors.data(), descriptors.size(), /*timeout=*/-1) < 0) {
    if (errno != EINTR) break;
  }
  throw_if_interrupted();
}

// Reads byte by byte, so that the answer to the next prompt is not consumed.
std::string read_stdin_text(ReadUntil until) {
  const Fd input = Fd::duplicate(STDIN_FILENO, "standard input");

  std::string text;
  while (true) {
    wait_for_input(input);
    char byte = 0;
    if (input.read({&byte, 1}) == 0) break;
    if (text.size() > kMaxPasswordSize) throw Error(Fault::Input, "the password exceeds the limit of 64 KiB");

    text += byte;
    if (byte == '\n' && until == ReadUntil::EndOfLine) break;
  }

  if (text.ends_with('\n')) text.pop_back();
  if (text.ends_with('\r')) text.pop_back();
  return text;
}

}  // namespace

std::string prompt(const std::string& label) {
  fmt::print(stderr, "{}: ", label);
  return read_stdin_text(ReadUntil::EndOfLine);
}

std::string prompt_without_echo(const std::string& label) {
  const EchoDisabled echo_disabled;
  return prompt(label);
}

std::string read_password_from_stdin() { return read_stdin_text(ReadUntil::EndOfInput); }

}  // namespace slipway::cli
