// `slipway login`: verifies credentials with a registry, and saves them where `docker login` would.
// make_login_command() is declared in cli/commands.hpp.

#include <fmt/core.h>
#include <unistd.h>

#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/diagnostics.hpp"
#include "cli/prompt.hpp"
#include "registry/registries.hpp"

namespace slipway::cli {
namespace {

// In an image name, a first component without a dot or a port is a namespace on Docker Hub.
// Credentials for such a host would never be used, so test whether an image name can refer to `host`.
void require_registry_host(const std::string& host) {
  const std::optional<image::Reference> sample_name = image::Reference::try_parse(host + "/a/b");
  if (sample_name && sample_name->registry() == host) return;

  throw Error(Fault::Input, quote(host) + " is not the host of a registry")
      .remedy("write a host with a dot or a port, such as registry.example.org");
}

void prompt_for_missing(registry::Credentials& credentials) {
  if (credentials.user.empty()) credentials.user = trim(prompt("Username"));
  if (credentials.password.empty()) credentials.password = prompt_without_echo("Password");
}

void validate_credentials(const registry::Credentials& credentials) {
  if (credentials.user.empty() || credentials.password.empty()) {
    throw Error(Fault::Input, "a user and a password are needed")
        .remedy("give --username and --password-stdin, or run this command in a terminal");
  }

  // Basic authentication separates the user name from the password with a colon.
  if (credentials.user.find(':') != std::string::npos) {
    throw Error(Fault::Input, "a user name cannot contain a colon");
  }
}

class LoginCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "login",
            .summary = "Log in to a registry, and save the credentials in Docker's config file",
            .example = "slipway login -u ci --password-stdin registry.example.org < token.txt"};
  }

  void declare(Arguments& arguments) override {
    arguments.optional("REGISTRY", registry_, "The registry's HOST[:PORT]; by default Docker Hub");
    arguments.option("-u,--username", "USER", user_, "The user name; by default, prompt for the name");
    arguments.option("-p,--password", "PASSWORD", password_,
                     "The password or access token; by default, prompt for the password");
    arguments.flag("--password-stdin", password_from_stdin_, "Read the password from standard input");
  }

  int run() override {
    const std::string host = registry::canonical_host(registry_);
    require_registry_host(host);

    const registry::Registries registries(site::Settings::load());
    const registry::Credentials accepted = registries.log_in(host, read_credentials());
    const std::string location = registry::save_credentials(host, accepted);
    fmt::print("logged in to {}; the credentials are in {}\n", host, printable(location));
    return 0;
  }

 private:
  registry::Credentials read_credentials() const {
    if (password_from_stdin_ && (user_.empty() || !password_.empty())) {
      throw Error(Fault::Input, "--password-stdin needs --username, and excludes --password");
    }
    if (!password_.empty()) {
      print_warning({.message = "other users of this machine can see a command line",
                     .remedy = "use --password-stdin"});
    }

    registry::Credentials credentials{.user = user_, .password = password_};
    if (password_from_stdin_) {
      credentials.password = read_password_from_stdin();
    } else if (::isatty(STDIN_FILENO) != 0) {
      prompt_for_missing(credentials);
    }
    validate_credentials(credentials);
    return credentials;
  }

  std::string registry_ = "docker.io";
  std::string user_;
  std::string password_;
  bool password_from_stdin_ = false;
};

}  // namespace

std::unique_ptr<Command> make_login_command() { return std::make_unique<LoginCommand>(); }

}  // namespace slipway::cli
