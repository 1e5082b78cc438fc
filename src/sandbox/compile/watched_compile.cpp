// Passes the system calls of a compiler's processes on to the recordings of the compile and of its outer
// compiles.

#include "sandbox/compile/watched_compile.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "sandbox/compile/process_facts.hpp"

namespace slipway::sandbox {

using compiles::Access;
using compiles::Tool;

namespace {

// Returns the tool that makes the call, if the call looks up the time zone.
std::optional<Tool> reader_of_time_zone(pid_t thread, const CallEffects& effects) {
  if (effects.accesses.empty()) return std::nullopt;
  const std::string& path = effects.accesses.front().path;
  if (path != "/etc/localtime" && !path.starts_with("/usr/share/zoneinfo/")) return std::nullopt;
  return compiles::tool_at(ProcessFacts(thread).program());
}

}  // namespace

WatchedCompile::WatchedCompile(pid_t process, std::unique_ptr<compiles::Compile> compile,
                               std::shared_ptr<WatchedCompile> outer)
    : process_(process),
      compile_(std::move(compile)),
      outer_(std::move(outer)),
      streams_{ProcessFacts(process).identity_of(STDOUT_FILENO),
               ProcessFacts(process).identity_of(STDERR_FILENO)} {
  for (const std::string& path : ProcessFacts(process).mapped_files())
    compile_->recording().note_access(Access::Read, path);
}

std::vector<WatchedCompile*> WatchedCompile::nest() {
  std::vector<WatchedCompile*> members;
  for (WatchedCompile* member = this; member != nullptr; member = member->outer_.get())
    members.push_back(member);
  return members;
}

bool WatchedCompile::is_within(Tool tool) const {
  return compile_->command().tool == tool || (outer_ && outer_->is_within(tool));
}

bool WatchedCompile::is_wrapper_of(const compiles::Command& command) const {
  const Tool own_tool = compile_->command().tool;
  if (own_tool == Tool::Nvcc) return command.tool == Tool::Nvcc;
  if (own_tool != Tool::Gcc && own_tool != Tool::Clang) return false;

  // Clang starts itself for its phases, and for linking GPU code.
  const bool is_own_program = command.program == compile_->command().program;
  return (command.tool == Tool::Gcc || command.tool == Tool::Clang) && !is_own_program;
}

void WatchedCompile::spoil(const std::string& reason) {
  for (WatchedCompile* member : nest()) member->compile_->recording().spoil(reason);
}

void WatchedCompile::note_message(pid_t thread, const compiles::Message& message) {
  const FileIdentity destination = ProcessFacts(thread).identity_of(message.descriptor);
  if (!destination) return;

  const int other_descriptor = message.descriptor == STDOUT_FILENO ? STDERR_FILENO : STDOUT_FILENO;
  for (WatchedCompile* member : nest()) {
    for (const int descriptor : {message.descriptor, other_descriptor}) {
      if (member->streams_.at(descriptor - STDOUT_FILENO) != destination) continue;
      member->compile_->recording().note_message({.descriptor = descriptor, .text = message.text});
      break;
    }
  }
}

void WatchedCompile::note_call(const SystemCall& call) {
  try {
    // Asking /proc for the working directory at each call would slow the compile down.
    const std::string unknown;
    const CallEffects effects =
        effects_of(call, has_left_directory_ ? unknown : compile_->command().directory);

    if (!effects.objection.empty()) spoil(effects.objection);
    if (effects.message) note_message(call.thread, *effects.message);

    // The phases of nvcc look up the time zone in every run, but get text whose macros are expanded already.
    const std::optional<Tool> reader = reader_of_time_zone(call.thread, effects);
    if (reader == Tool::Cudafe || reader == Tool::Cicc) return;
    const bool uses_clock = reader == Tool::Cc1 || reader == Tool::Clang || reader == Tool::Rustc;

    for (WatchedCompile* member : nest()) {
      if (uses_clock) member->compile_->recording().note_clock_use();
      if (effects.changes_directory) member->has_left_directory_ = true;
      for (const auto& [access, path] : effects.accesses)
        member->compile_->recording().note_access(access, path);
    }
  } catch (const std::exception& exception) {
    spoil(exception.what());
  }
}

void WatchedCompile::note_missing_files(pid_t process, const std::vector<std::string>& paths) {
  try {
    const std::string working_directory =
        has_left_directory_ ? ProcessFacts(process).path_of(AT_FDCWD) : compile_->command().directory;
    const std::vector<WatchedCompile*> members = nest();
    for (const std::string& path : paths) {
      const std::string absolute = absolute_path(process, path, AT_FDCWD, working_directory);
      if (absolute.empty()) continue;
      for (WatchedCompile* member : members) member->compile_->recording().note_missing_file(absolute);
    }
  } catch (const std::exception& exception) {
    spoil(exception.what());
  }
}

void WatchedCompile::note_program(pid_t process, const compiles::Command& command) {
  const bool is_shell_of_nvcc = command.tool == Tool::Shell && is_within(Tool::Nvcc) &&
                                command.args.size() > 1 && command.args[1] == "-c";
  const bool is_known = command.tool != Tool::Unknown && (command.tool != Tool::Shell || is_shell_of_nvcc);
  if (!is_known) spoil("runs " + command.program + ", which may depend on anything");
  if (is_wrapper_of(command)) spoil("is a wrapper, which may depend on anything");

  const std::vector<std::string> paths = ProcessFacts(process).mapped_files();
  for (WatchedCompile* member : nest()) {
    for (const std::string& path : paths) member->compile_->recording().note_access(Access::Read, path);
  }
}

void WatchedCompile::note_hit(pid_t process, const compiles::Recorded& hit) {
  for (WatchedCompile* member : nest()) {
    compiles::Recording& recording = member->compile_->recording();
    for (const compiles::RecordedInput& recorded : hit.record.inputs) recording.note_input(recorded.input);
    for (const compiles::Output& output : hit.record.outputs)
      recording.note_access(Access::Create, output.path);
    member->seconds_of_inner_hits_ += hit.record.seconds;
  }
  for (const compiles::Message& message : hit.record.messages) note_message(process, message);
}

void WatchedCompile::finish(int wait_status) {
  if (wait_status != 0) return compile_->report_uncached("failed");
  try {
    compile_->finish(ProcessFacts(process_).processor_seconds() + seconds_of_inner_hits_);
  } catch (const std::exception& exception) {
    compile_->report_uncached(exception.what());
  }
  // A process that outlives the compiler is still traced, but must not make the recording grow.
  compile_->recording().spoil("has ended");
}

}  // namespace slipway::sandbox
