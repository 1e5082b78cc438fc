#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "registry/credentials.hpp"

namespace slipway::cli {
namespace {

class LogoutCommand final : public Command {
 public:
  Description describe() const override {
    return {"logout", "Remove the credentials for a registry", "slipway logout registry.example.org"};
  }

  void declare(Arguments& arguments) override {
    arguments.optional("REGISTRY", registry_, "HOST[:PORT]; by default Docker Hub");
  }

  int run() override {
    const std::string host = registry::canonical_host(registry_);
    fmt::print("{} {}\n", registry::erase_credentials(host) ? "logged out of" : "not logged in to",
               printable(host));
    return 0;
  }

 private:
  std::string registry_ = "docker.io";
};

}  // namespace

std::unique_ptr<Command> make_logout_command() { return std::make_unique<LogoutCommand>(); }

}  // namespace slipway::cli
