// Creates every subcommand of slipway, in the order in which --help lists the subcommands.

#include "cli/commands.hpp"

#include <array>
#include <utility>

namespace slipway::cli {
namespace {

constexpr std::array kCommandFactories{
    // Building images
    make_build_command, make_bake_command, make_init_command, make_lock_command, make_render_command,
    make_plan_command,
    // Inspecting and debugging
    make_check_command, make_audit_command, make_test_command, make_diff_command, make_run_command,
    make_shell_command, make_logs_command,
    // Managing local images and the build cache
    make_images_command, make_pull_command, make_push_command, make_import_command, make_export_command,
    make_index_command, make_rm_command, make_du_command, make_gc_command,
    // Setting up hosts and clusters
    make_login_command, make_logout_command, make_doctor_command, make_jobs_command, make_worker_command,
    make_completion_command};

}  // namespace

std::vector<DeclaredCommand> all_commands() {
  std::vector<DeclaredCommand> commands;
  for (const auto make_command : kCommandFactories) {
    DeclaredCommand command{.implementation = make_command()};
    command.description = command.implementation->describe();
    command.implementation->declare(command.arguments);
    commands.push_back(std::move(command));
  }
  return commands;
}

std::vector<std::string> command_names(const std::vector<DeclaredCommand>& commands) {
  std::vector<std::string> names;
  names.reserve(commands.size());
  for (const DeclaredCommand& command : commands) names.push_back(command.description.name);
  return names;
}

}  // namespace slipway::cli
