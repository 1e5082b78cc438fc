#include "cli/app.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>

#include <cstdio>
#include <map>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "cli/manual_page.hpp"
#include "cli/messages.hpp"
#include "cli/parser.hpp"
#include "sandbox/launch.hpp"

namespace slipway::cli {
namespace {

void print_overview(const std::vector<Usage>& commands, std::FILE* stream) {
  fmt::print(stream,
             "Slipway builds GPU machine-learning container images.\n\n"
             "Usage: slipway COMMAND [OPTIONS]\n\nCommands:\n");
  for (const Usage& usage : commands)
    fmt::print(stream, "  {:10} {}\n", usage.about.name, usage.about.summary);
  fmt::print(stream,
             "\nslipway COMMAND --help describes one; slipway --version gives the version and commit.\n\n"
             "Example:\n  slipway build -t trainer . && slipway audit --gpu h100 trainer\n");
}

// For those who know Docker's commands.
std::string hint_for_command(const std::string& word, const std::vector<std::string>& names) {
  static const std::map<std::string, std::string> ours{{"tag", "import OLD NEW"}, {"load", "import"},
                                                       {"save", "export"},        {"rmi", "rm"},
                                                       {"prune", "gc"},           {"buildx", "build"}};
  const auto found = ours.find(word);
  return found == ours.end() ? suggest(word, names, "see slipway --help") : "use slipway " + found->second;
}

int dispatch(std::vector<std::string> words, const std::string& commit) {
  const std::vector<Usage> commands = all_commands();
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  if (words.empty() || words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print_overview(commands, words.empty() ? stderr : stdout);
    return words.empty() ? static_cast<int>(Fault::Input) : 0;
  }
  if (words[0] == "--version" || words[0] == "version") {
    fmt::print("slipway {} (commit {})\n", SLIPWAY_VERSION, commit);
    return 0;
  }
  if (words[0] == "--manual-page") {
    fmt::print("{}", manual_page(commands));
    return 0;
  }

  std::vector<std::string> names;
  for (const Usage& usage : commands) {
    if (usage.about.name == words[0])
      return parse_arguments(usage, {words.begin() + 1, words.end()}) ? usage.command->run() : 0;
    names.push_back(usage.about.name);
  }
  throw Error(Fault::Input, "there is no command " + quote(words[0]))
      .remedy(hint_for_command(words[0], names));
}

// If a standard stream is closed, the next file that we open would take its place.
void occupy_standard_streams() {
  for (int stream = 0; stream < 3; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

// A reader such as head leaves when it has enough, which needs no message.
bool is_of_a_reader_that_left(const Error& error) {
  pollfd output{.fd = 1};
  return error.kind() == ErrorKind::BrokenPipe && ::poll(&output, 1, 0) == 1 &&
         (output.revents & POLLERR) != 0;
}

}  // namespace

int run_program(const std::vector<std::string>& arguments, const std::string& commit) {
  if (arguments == std::vector<std::string>{sandbox::kSupervisorWord}) sandbox::supervise();
  try {
    occupy_standard_streams();
    catch_interrupts();
    const int status = dispatch(arguments, commit);
    if (std::fflush(stdout) != 0) throw os_error("write to standard output");
    return status;
  } catch (const std::exception& exception) {
    const Error error = to_error(exception);
    if (!is_of_a_reader_that_left(error)) std::fputs(render(error).c_str(), stderr);
    return static_cast<int>(error.fault());
  }
}

}  // namespace slipway::cli
