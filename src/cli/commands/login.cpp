#include <fmt/core.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "registry/registries.hpp"

namespace slipway::cli {
namespace {

// While this lives, the terminal does not show what is typed.
class HiddenTyping {
 public:
  HiddenTyping() {
    if (::tcgetattr(STDIN_FILENO, &before_) != 0) throw os_error("read the terminal's settings");
    termios hidden = before_;
    hidden.c_lflag = (hidden.c_lflag & ~tcflag_t{ECHO}) | ECHONL;
    if (::tcsetattr(STDIN_FILENO, TCSANOW, &hidden) != 0) throw os_error("turn the terminal's echo off");
  }
  HiddenTyping(const HiddenTyping&) = delete;
  HiddenTyping& operator=(const HiddenTyping&) = delete;
  ~HiddenTyping() { ::tcsetattr(STDIN_FILENO, TCSANOW, &before_); }

 private:
  termios before_{};
};

// Standard input up to its end, or up to `last`, without the final line break.
std::string read_typed(std::optional<char> last) {
  const Fd input = Fd::duplicate(STDIN_FILENO, "standard input");
  std::string text;
  for (char c = 0; text.empty() || text.back() != last; text += c) {
    std::array<pollfd, 2> waits{{{input.get(), POLLIN, 0}, {interrupt_descriptor(), POLLIN, 0}}};
    while (::poll(waits.data(), waits.size(), -1) < 0 && errno == EINTR) continue;
    throw_if_interrupted();
    if (input.read({&c, 1}) == 0) break;
    if (text.size() > 64 * kKiB) throw Error(Fault::Input, "the password passes the limit of 64 KiB");
  }
  if (text.ends_with('\n')) text.pop_back();
  if (text.ends_with('\r')) text.pop_back();
  return text;
}

std::string prompt(const char* question) {
  fmt::print(stderr, "{}: ", question);
  return read_typed('\n');
}

class LoginCommand final : public Command {
 public:
  Description describe() const override {
    return {"login", "Check credentials for a registry, and keep them where Docker does",
            "slipway login -u ci --password-stdin registry.example.org < token.txt"};
  }

  void declare(Arguments& arguments) override {
    arguments.optional("REGISTRY", registry_, "HOST[:PORT]; by default Docker Hub");
    arguments.option("-u,--username", "USER", given_.user, "The user; by default it is asked for");
    arguments.option("-p,--password", "PASSWORD", given_.password,
                     "The password or token; by default it is asked for");
    arguments.flag("--password-stdin", from_input_, "Read the password from standard input");
  }

  int run() override {
    const std::string host = registry::canonical_host(registry_);
    if (const auto name = image::Reference::try_parse(host + "/a/b"); !name || name->registry() != host) {
      throw Error(Fault::Input, quote(host) + " is not the host of a registry")
          .remedy("write a host with a dot or a port, such as registry.example.org");
    }
    const registry::Registries registries(site::Settings::load());
    const std::string place = registry::save_credentials(host, registries.log_in(host, ask()));
    fmt::print("logged in to {}; the credentials are in {}\n", host, printable(place));
    return 0;
  }

 private:
  registry::Credentials ask() const {
    registry::Credentials credentials = given_;
    if (from_input_ && (given_.user.empty() || !given_.password.empty())) {
      throw Error(Fault::Input, "--password-stdin needs --username, and excludes --password");
    }
    if (!given_.password.empty()) {
      fmt::print(stderr, "{}",
                 render(Warning{.message = "other users of this machine can see a command line",
                                .remedy = "use --password-stdin"}));
    }
    if (from_input_) {
      credentials.password = read_typed(std::nullopt);
    } else if (::isatty(STDIN_FILENO) != 0) {
      if (credentials.user.empty()) credentials.user = trim(prompt("Username"));
      const HiddenTyping hidden;
      if (credentials.password.empty()) credentials.password = prompt("Password");
    }
    if (credentials.user.empty() || credentials.password.empty()) {
      throw Error(Fault::Input, "a user and a password are needed")
          .remedy("give --username and --password-stdin, or run this in a terminal");
    }
    if (credentials.user.find(':') != std::string::npos)
      throw Error(Fault::Input, "a user's name cannot hold a colon");
    return credentials;
  }

  std::string registry_ = "docker.io";
  registry::Credentials given_;
  bool from_input_ = false;
};

}  // namespace

std::unique_ptr<Command> make_login_command() { return std::make_unique<LoginCommand>(); }

}  // namespace slipway::cli
