#include "cli/app.hpp"

#include <CLI/CLI.hpp>
#include <fcntl.h>

#include <cstdio>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "sandbox/launch.hpp"

namespace slipway::cli {
namespace {

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  for (const auto make :
       {make_build_command,  make_init_command,   make_lock_command, make_render_command, make_plan_command,
        make_check_command,  make_audit_command,  make_diff_command, make_run_command,    make_shell_command,
        make_logs_command,   make_images_command, make_pull_command, make_push_command,   make_import_command,
        make_export_command, make_rm_command,     make_du_command,   make_gc_command,     make_login_command,
        make_logout_command, make_doctor_command, make_jobs_command, make_worker_command}) {
    commands.push_back(make());
  }
  return commands;
}

class Parser final : public Arguments {
 public:
  explicit Parser(const Command::Description& about) : app_(about.summary, "slipway " + about.name) {
    app_.footer("Example:\n  " + about.example);
    app_.get_formatter()->column_width(34);
  }

  void flag(const std::string& names, bool& value, const std::string& help) override {
    app_.add_flag(names, value, help);
  }

  void flag_before_word(const std::string& name, bool& value, const std::string& help) override {
    flag(name, value, help);
    before_word_ = name;
  }

  void option(const std::string& names, const std::string& shape, std::string& value,
              const std::string& help) override {
    app_.add_option(names, value, help)->option_text(shape)->take_last();
  }

  void choice(const std::string& names, const std::vector<std::string>& choices, std::string& value,
              const std::string& help) override {
    app_.add_option(names, value, help)
        ->option_text(join(choices, "|"))
        ->take_last()
        ->check(CLI::IsMember(choices));
  }

  // Values are taken one at a time: for a list, CLI11 would split "[a,b]" and swallow the words that follow.
  void repeated(const std::string& names, const std::string& shape, std::vector<std::string>& values,
                const std::string& help) override {
    const auto add = [&values](const CLI::results_t& given) {
      values = given;
      return true;
    };
    app_.add_option(names, add, help)->option_text(shape)->take_all();
  }

  void hidden(const std::string& name, std::vector<std::string>& values) override {
    repeated(name, "", values, "");
    app_.get_option(name)->group("");
  }

  void required(const std::string& name, std::string& value, const std::string& help) override {
    app_.add_option(name, value, help)->option_text(" ")->required();
  }

  void optional(const std::string& name, std::string& value, const std::string& help) override {
    app_.add_option(name, value, help)->option_text(" ");
  }

  void rest(const std::string& name, std::vector<std::string>& values, const std::string& help) override {
    rest_ = &values;
    rest_option_ = app_.add_option(name, help)->option_text("...");
  }

  // False if the user asked for help, which is then printed.
  bool parse(std::vector<std::string> words) {
    words = normalised(words);
    std::ranges::reverse(words);
    try {
      app_.parse(words);
      return true;
    } catch (const CLI::CallForHelp&) {
      std::fputs(app_.help().c_str(), stdout);
      return false;
    } catch (const CLI::ParseError& error) {
      throw Error(Fault::Input, printable(error.what())).remedy(see_help());
    }
  }

 private:
  std::string see_help() const { return "see " + app_.get_name() + " --help"; }

  const CLI::Option& find_option(const std::string& name) const {
    if (const CLI::Option* option = app_.get_option_no_throw(name)) return *option;
    std::vector<std::string> known;
    for (const CLI::Option* option : app_.get_options()) {
      for (const auto& long_name : option->get_lnames()) known.push_back("--" + long_name);
    }
    throw Error(Fault::Input, app_.get_name() + " has no option " + quote(name))
        .remedy(suggest(name, known, see_help()));
  }

  // Does what Docker's users expect and CLI11 does not: "--target=" is an empty value, "-f=FILE" is FILE, and
  // the words of a command to run are not ours to read.
  std::vector<std::string> normalised(const std::vector<std::string>& words) const {
    size_t positionals = app_.get_options([this](const CLI::Option* option) {
                               return option->get_positional() && option != rest_option_;
                             })
                             .size();
    std::vector<std::string> result;
    bool options_ended = false;
    for (auto word = words.begin(); word != words.end(); ++word) {
      if (options_ended || word->size() < 2 || word->front() != '-') {
        if (rest_ != nullptr && positionals-- == 0) {
          rest_->assign(word, words.end());
          break;
        }
        result.push_back(*word);
        options_ended |= rest_ != nullptr && positionals == 0;
        if (options_ended && word + 1 != words.end() && word[1] == "--") ++word;
      } else if (*word == "--") {
        options_ended = true;
        result.push_back(*word);
      } else {
        const auto [name, value] =
            word->starts_with("--") || word->find('=') == 2 ? cut(*word, '=') : Cut{word->substr(0, 2), {}};
        const bool takes_value = find_option(name).get_items_expected_max() > 0;
        const bool is_split = value && (takes_value || name == before_word_);
        result.push_back(is_split ? name : *word);
        if (is_split) result.push_back(*value);
        if (takes_value && *word == name && word + 1 != words.end()) result.push_back(*++word);
      }
    }
    return result;
  }

  CLI::App app_;
  std::string before_word_;
  std::vector<std::string>* rest_ = nullptr;
  const CLI::Option* rest_option_ = nullptr;
};

void print_overview(const std::vector<std::unique_ptr<Command>>& commands, std::FILE* stream) {
  std::fputs(
      "Slipway builds GPU machine-learning container images.\n\nUsage: slipway COMMAND "
      "[OPTIONS]\n\nCommands:\n",
      stream);
  for (const auto& command : commands) {
    std::fprintf(stream, "  %-8s %s\n", command->describe().name.c_str(),
                 command->describe().summary.c_str());
  }
  std::fputs("\nslipway COMMAND --help describes one; slipway --version gives the version.\n", stream);
}

int dispatch(std::vector<std::string> words) {
  const auto commands = all_commands();
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  if (words.empty() || words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print_overview(commands, words.empty() ? stderr : stdout);
    return words.empty() ? static_cast<int>(Fault::Input) : 0;
  }
  if (words[0] == "--version")
    return std::puts("slipway " SLIPWAY_VERSION) < 0 ? static_cast<int>(Fault::Host) : 0;

  std::vector<std::string> names;
  for (const auto& command : commands) {
    names.push_back(command->describe().name);
    if (names.back() != words[0]) continue;
    Parser parser(command->describe());
    command->declare(parser);
    return parser.parse({words.begin() + 1, words.end()}) ? command->run() : 0;
  }
  throw Error(Fault::Input, "there is no command " + quote(words[0]))
      .remedy(suggest(words[0], names, "see slipway --help"));
}

// If a standard stream is closed, the next file that we open would take its place.
void occupy_standard_streams() {
  for (int stream = 0; stream < 3; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

}  // namespace

int run_program(const std::vector<std::string>& arguments) {
  if (arguments == std::vector<std::string>{sandbox::kSupervisorWord}) sandbox::supervise();
  try {
    occupy_standard_streams();
    catch_interrupts();
    const int status = dispatch(arguments);
    if (std::fflush(stdout) != 0) throw os_error("write to standard output");
    return status;
  } catch (const std::exception& exception) {
    const Error error = to_error(exception);
    std::fputs(render(error).c_str(), stderr);
    return static_cast<int>(error.fault());
  }
}

}  // namespace slipway::cli
