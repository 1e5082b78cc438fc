// Picks the subcommand from the program's arguments, runs the subcommand, and turns any error into a message
// and an exit status.

#include "cli/app.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <map>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/diagnostics.hpp"
#include "cli/manual_page.hpp"
#include "cli/parser.hpp"
#include "sandbox/launch.hpp"

namespace slipway::cli {
namespace {

constexpr const char* kOverviewHeader = R"(Slipway builds GPU machine-learning container images.

Usage: slipway COMMAND [OPTIONS]

Commands:
)";

constexpr const char* kOverviewFooter = R"(
Run slipway COMMAND --help for a command's options, and slipway --version for the version and commit.

Example:
  slipway build -t trainer . && slipway audit --gpu h100 trainer
)";

void print_overview(const std::vector<DeclaredCommand>& commands, std::FILE* stream) {
  fmt::print(stream, "{}", kOverviewHeader);
  for (const DeclaredCommand& command : commands) {
    fmt::print(stream, "  {:10} {}\n", command.description.name, command.description.summary);
  }
  fmt::print(stream, "{}", kOverviewFooter);
}

// Points a Docker user to the equivalent command, or else suggests a command with a similar spelling.
std::string unknown_command_remedy(const std::string& name, const std::vector<DeclaredCommand>& commands) {
  static const std::map<std::string, std::string> kDockerEquivalents{
      {"buildx", "build"}, {"load", "import"}, {"manifest", "index create"}, {"prune", "gc"},
      {"rmi", "rm"},       {"save", "export"}, {"tag", "import OLD NEW"}};
  if (kDockerEquivalents.contains(name)) return "use slipway " + kDockerEquivalents.at(name);
  return suggest(name, command_names(commands), "see slipway --help");
}

int run_named_command(const std::vector<DeclaredCommand>& commands, const std::string& name,
                      const std::vector<std::string>& arguments) {
  for (const DeclaredCommand& command : commands) {
    if (command.description.name != name) continue;

    if (parse_arguments(command, arguments) == ParseResult::HelpShown) return 0;
    return command.implementation->run();
  }
  throw Error(Fault::Input, "there is no command " + quote(name))
      .remedy(unknown_command_remedy(name, commands));
}

int dispatch(std::vector<std::string> arguments, const std::string& commit) {
  const std::vector<DeclaredCommand> commands = all_commands();
  if (arguments.empty()) {
    print_overview(commands, stderr);
    return static_cast<int>(Fault::Input);
  }

  // `slipway help COMMAND` means `slipway COMMAND --help`.
  if (arguments.size() == 2 && arguments[0] == "help") arguments = {arguments[1], "--help"};

  const std::string& name = arguments.front();
  if (name == "--help" || name == "-h" || name == "help") {
    print_overview(commands, stdout);
    return 0;
  }
  if (name == "--version" || name == "version") {
    fmt::print("slipway {} (commit {})\n", SLIPWAY_VERSION, commit);
    return 0;
  }
  // The build system uses this undocumented option to generate slipway.1.
  if (name == "--manual-page") {
    fmt::print("{}", manual_page(commands));
    return 0;
  }
  return run_named_command(commands, name, {arguments.begin() + 1, arguments.end()});
}

// If a standard stream were closed, the next opened file would get its descriptor, and output would go there.
// open() returns the lowest free descriptor, so each call fills the gap that was just detected.
void ensure_standard_streams_are_open() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    const bool is_closed = ::fcntl(descriptor, F_GETFD) < 0;
    if (is_closed) ::open("/dev/null", O_RDWR);
  }
}

// Whether `error` only means that the reader of standard output has exited, as in `slipway logs | head`.
// poll() reports POLLERR for a pipe without a reader, which distinguishes this pipe from any other pipe.
bool is_broken_stdout_pipe(const Error& error) {
  if (error.kind() != ErrorKind::BrokenPipe) return false;

  pollfd output{.fd = STDOUT_FILENO};
  const int ready_count = ::poll(&output, 1, /*timeout=*/0);
  return ready_count == 1 && (output.revents & POLLERR) != 0;
}

}  // namespace

int run_program(const std::vector<std::string>& arguments, const std::string& commit) {
  // The sandbox starts this program again as the supervisor of a container. supervise() does not return.
  const bool is_supervisor = arguments.size() == 1 && arguments.front() == sandbox::kSupervisorFlag;
  if (is_supervisor) sandbox::supervise();

  try {
    ensure_standard_streams_are_open();
    catch_interrupts();
    const int status = dispatch(arguments, commit);

    // The flush at exit would hide a write error, such as a full disk.
    if (std::fflush(stdout) != 0) throw os_error("write to standard output");
    return status;
  } catch (const std::exception& exception) {
    const Error error = to_error(exception);
    if (!is_broken_stdout_pipe(error)) std::fputs(format_diagnostic(error).c_str(), stderr);
    return static_cast<int>(error.fault());
  }
}

}  // namespace slipway::cli
