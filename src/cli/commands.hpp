#pragma once

#include <memory>

#include "cli/command.hpp"

namespace slipway::cli {

// A command with its arguments declared.
struct Usage {
  std::unique_ptr<Command> command;
  Command::Description about;
  Arguments arguments;
};

// In the order that the help lists them.
std::vector<Usage> all_commands();

// Each is defined in NAME_command.cpp.
std::unique_ptr<Command> make_build_command();
std::unique_ptr<Command> make_init_command();
std::unique_ptr<Command> make_lock_command();
std::unique_ptr<Command> make_render_command();
std::unique_ptr<Command> make_plan_command();
std::unique_ptr<Command> make_check_command();
std::unique_ptr<Command> make_audit_command();
std::unique_ptr<Command> make_diff_command();
std::unique_ptr<Command> make_run_command();
std::unique_ptr<Command> make_images_command();
std::unique_ptr<Command> make_pull_command();
std::unique_ptr<Command> make_push_command();
std::unique_ptr<Command> make_login_command();
std::unique_ptr<Command> make_logout_command();
std::unique_ptr<Command> make_import_command();
std::unique_ptr<Command> make_export_command();
std::unique_ptr<Command> make_rm_command();
std::unique_ptr<Command> make_shell_command();
std::unique_ptr<Command> make_logs_command();
std::unique_ptr<Command> make_du_command();
std::unique_ptr<Command> make_gc_command();
std::unique_ptr<Command> make_doctor_command();
std::unique_ptr<Command> make_jobs_command();
std::unique_ptr<Command> make_worker_command();
std::unique_ptr<Command> make_completion_command();

}  // namespace slipway::cli
