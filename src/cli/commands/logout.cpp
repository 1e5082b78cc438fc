// `slipway logout`: removes the credentials that `slipway login` or `docker login` saved.
// The registry is not contacted, and having no credentials is not an error.
// make_logout_command() is declared in cli/commands.hpp.

#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "registry/credentials.hpp"

namespace slipway::cli {
namespace {

class LogoutCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "logout",
            .summary = "Remove the saved credentials for a registry",
            .example = "slipway logout registry.example.org"};
  }

  void declare(Arguments& arguments) override {
    arguments.optional("REGISTRY", registry_, "The registry's HOST[:PORT]; by default Docker Hub");
  }

  int run() override {
    const std::string host = registry::canonical_host(registry_);
    const bool had_credentials = registry::erase_credentials(host);
    if (had_credentials) {
      fmt::print("logged out of {}\n", printable(host));
    } else {
      fmt::print("not logged in to {}\n", printable(host));
    }
    return 0;
  }

 private:
  std::string registry_ = "docker.io";
};

}  // namespace

std::unique_ptr<Command> make_logout_command() { return std::make_unique<LogoutCommand>(); }

}  // namespace slipway::cli
