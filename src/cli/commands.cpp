#include "cli/commands.hpp"

namespace slipway::cli {

std::vector<Usage> all_commands() {
  std::vector<Usage> all;
  for (const auto make :
       {make_build_command,     make_init_command,   make_lock_command,   make_render_command,
        make_plan_command,      make_check_command,  make_audit_command,  make_diff_command,
        make_run_command,       make_shell_command,  make_logs_command,   make_images_command,
        make_pull_command,      make_push_command,   make_import_command, make_export_command,
        make_rm_command,        make_du_command,     make_gc_command,     make_login_command,
        make_logout_command,    make_doctor_command, make_jobs_command,   make_worker_command,
        make_completion_command}) {
    all.push_back({make()});
    all.back().about = all.back().command->describe();
    all.back().command->declare(all.back().arguments);
  }
  return all;
}

}  // namespace slipway::cli
