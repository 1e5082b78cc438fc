#pragma once

// The list of all subcommands.
// To add a command, write commands/NAME.cpp, declare its factory here, and add the factory to
// kCommandFactories in commands.cpp.

#include <memory>
#include <string>
#include <vector>

#include "cli/command.hpp"

namespace slipway::cli {

// A command together with the results of its describe() and declare().
struct DeclaredCommand {
  std::unique_ptr<Command> implementation;
  Command::Description description;
  Arguments arguments;  // bound to the member variables of `implementation`
};

// Creates every command, in the order in which the help lists the commands.
std::vector<DeclaredCommand> all_commands();

std::vector<std::string> command_names(const std::vector<DeclaredCommand>& commands);

// make_NAME_command() is defined in commands/NAME.cpp.
std::unique_ptr<Command> make_audit_command();
std::unique_ptr<Command> make_bake_command();
std::unique_ptr<Command> make_build_command();
std::unique_ptr<Command> make_check_command();
std::unique_ptr<Command> make_completion_command();
std::unique_ptr<Command> make_diff_command();
std::unique_ptr<Command> make_doctor_command();
std::unique_ptr<Command> make_du_command();
std::unique_ptr<Command> make_export_command();
std::unique_ptr<Command> make_gc_command();
std::unique_ptr<Command> make_images_command();
std::unique_ptr<Command> make_import_command();
std::unique_ptr<Command> make_index_command();
std::unique_ptr<Command> make_init_command();
std::unique_ptr<Command> make_jobs_command();
std::unique_ptr<Command> make_lock_command();
std::unique_ptr<Command> make_login_command();
std::unique_ptr<Command> make_logout_command();
std::unique_ptr<Command> make_logs_command();
std::unique_ptr<Command> make_plan_command();
std::unique_ptr<Command> make_pull_command();
std::unique_ptr<Command> make_push_command();
std::unique_ptr<Command> make_render_command();
std::unique_ptr<Command> make_rm_command();
std::unique_ptr<Command> make_run_command();
std::unique_ptr<Command> make_shell_command();
std::unique_ptr<Command> make_test_command();
std::unique_ptr<Command> make_worker_command();

}  // namespace slipway::cli
