// Records a build's tasks and their output in a "journal": a numbered directory in the store (Slipway's local
// data directory), which `slipway logs` and `slipway shell` read. Also removes the oldest journals.

#include "driver/journal.hpp"

#include <fcntl.h>
#include <nlohmann/json.hpp>

#include <cerrno>
#include <cstdio>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/units.hpp"
#include "driver/past_build.hpp"
#include "driver/services.hpp"
#include "events/compile_report.hpp"
#include "store/gc/history.hpp"

namespace slipway::driver {
namespace {

// How many earlier journals are kept. More journals take more disk space, and `slipway logs` reads them all.
constexpr size_t kMaxOldJournals = 100;

// `file` may be closed, if the file could not be created.
void write_ignoring_errors(const Fd& file, std::string_view data) {
  if (!file) return;
  try {
    file.write(data);
  } catch (const Error&) {
    // The usual cause is a full disk. A step then fails too, with a more useful message.
  }
}

void write_json_line(const Fd& file, const Json& object) {
  write_ignoring_errors(file, dump_json(object) + "\n");
}

// The first line of the events file. The line holds the --secret and --ssh flags, but never a secret's value.
Json build_header(const BuildRequest& request) {
  std::vector<std::string> secret_flags;
  for (const SecretSource& secret : request.host.secrets) secret_flags.push_back(secret.flag_value);
  std::vector<std::string> ssh_flags;
  for (const SshSource& ssh : request.host.ssh) ssh_flags.push_back(ssh.flag_value);

  // A context that is not a local directory, such as a URL, is recorded as an empty path.
  std::error_code ignored;
  Json header{{"schema", 1},
              {"time", format_time(now())},
              {"folder", fs::current_path(ignored)},  // the working directory
              {"context", fs::canonical(request.context, ignored)},
              {"secrets", secret_flags},
              {"ssh", ssh_flags}};
  if (request.executor != Executor::Local) header["jobs_cache"] = workers_cache(request).flag_value();
  return header;
}

// Renames `directory` to the first free build number from `number` on, and returns that number.
// Concurrent builds get different numbers, because rename() never replaces a directory that has files.
uint64_t claim_build_number(const fs::path& directory, const fs::path& builds_directory, uint64_t number) {
  while (true) {
    const fs::path target = builds_directory / std::to_string(number);
    if (::rename(directory.c_str(), target.c_str()) == 0) return number;

    const bool is_taken = errno == ENOTEMPTY || errno == EEXIST;
    if (!is_taken) throw os_error("create a directory in " + builds_directory.string());
    ++number;
  }
}

// Moves the oldest journals into `trash`, except those of running builds. `numbers` starts with the latest.
// A rename is atomic, so a reader never sees a partly removed journal.
void discard_old_journals(const fs::path& builds_directory, const std::vector<uint64_t>& numbers,
                          const fs::path& trash) {
  for (size_t i = kMaxOldJournals; i < numbers.size(); ++i) {
    const fs::path journal = builds_directory / std::to_string(numbers[i]);
    const Fd directory(::open(journal.c_str(), O_RDONLY | O_CLOEXEC), journal);
    const bool is_unused = directory && directory.try_lock(LOCK_EX);
    if (is_unused) ::rename(journal.c_str(), (trash / journal.filename()).c_str());
  }
}

}  // namespace

void Journal::open(store::Store& store, const BuildRequest& request) {
  const fs::path builds_directory = store.local() / store::kBuildsDirectory;
  create_private_directory(builds_directory);
  const std::vector<uint64_t> old_numbers = store::build_numbers(store);
  const std::lock_guard lock(mutex_);

  // Prepare the directory under a temporary path, so that other processes never see the directory unlocked.
  const TempDir temporary = store.scratch();
  const fs::path directory = temporary.path() / "build";
  create_private_directory(directory);
  directory_ = Fd::open(directory, O_RDONLY | O_DIRECTORY);
  directory_.lock(LOCK_SH);

  // The "pins" list the items of the store that this build uses (store/lease.hpp). The directory keeps that
  // list, so that gc can spare the latest build's steps.
  store.lease().link_pins_into(directory);

  events_file_ = directory_.open_at(kJournalEventsFile, O_WRONLY | O_CREAT | O_APPEND, 0600);
  write_json_line(events_file_, build_header(request));

  const uint64_t next_number = old_numbers.empty() ? 1 : old_numbers.front() + 1;
  timeline_ = Timeline{.build = claim_build_number(directory, builds_directory, next_number)};

  // The old journals are deleted together with the temporary directory.
  discard_old_journals(builds_directory, old_numbers, temporary.path());
}

Timeline Journal::timeline() {
  const std::lock_guard lock(mutex_);
  timeline_.seconds = stopwatch_.seconds();
  return timeline_;
}

void Journal::started(const events::Task& task) {
  next_.started(task);

  const std::lock_guard lock(mutex_);
  const double start = stopwatch_.seconds();
  timeline_.entries[task.id] = {.task = task, .start = start, .end = start};
}

void Journal::changed(const events::Task& task) {
  next_.changed(task);

  const std::lock_guard lock(mutex_);
  Timeline::Entry& entry = timeline_.entries[task.id];
  const bool kept_directory_changed = entry.task.attempt_name != task.attempt_name;
  entry.task = task;

  // `slipway shell` must find a step's files even if the build is killed, so write their location at once.
  if (kept_directory_changed) write_task(entry);
}

void Journal::output(int task, std::string_view data) {
  {
    const std::lock_guard lock(mutex_);
    const bool is_first_output = !log_files_.contains(task);
    if (is_first_output) {
      const std::string name = journal_log_name(task);
      log_files_[task] =
          Fd(::openat(directory_.get(), name.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), name);
      write_task(timeline_.entries[task]);  // lets `slipway logs` find the log while the task runs
    }
    write_ignoring_errors(log_files_[task], data);
  }
  next_.output(task, data);
}

void Journal::finished(int task, events::Outcome outcome) {
  {
    const std::lock_guard lock(mutex_);
    Timeline::Entry& entry = timeline_.entries[task];
    entry.end = stopwatch_.seconds();
    entry.outcome = outcome;
    log_files_.erase(task);
    write_task(entry);
  }
  next_.finished(task, outcome);
}

// parse_task() in past_build.cpp reads these members.
void Journal::write_task(const Timeline::Entry& entry) const {
  const events::Task& task = entry.task;
  const char* outcome = entry.outcome ? outcome_name(*entry.outcome) : "";
  Json line{{"task", task.id},      {"stage", task.stage}, {"step", task.step}, {"steps", task.steps},
            {"title", task.title},  {"line", task.line},   {"key", task.key},   {"kept", task.attempt_name},
            {"start", entry.start}, {"end", entry.end},    {"outcome", outcome}};
  if (compile_count(task.compiles) > 0) line["compiles"] = compiles_to_json(task.compiles);
  if (task.is_internal) line["internal"] = true;
  if (!task.shared_attempt.empty()) line["shared_attempt"] = task.shared_attempt;
  write_json_line(events_file_, line);
}

}  // namespace slipway::driver
