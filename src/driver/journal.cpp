#include "driver/journal.hpp"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/json.hpp"
#include "base/text.hpp"
#include "store/gc/scan.hpp"

namespace slipway::driver {
namespace {

constexpr size_t kKeptBuilds = 100;

void write_if_possible(const Fd& file, std::string_view data) {
  try {
    if (file) file.write(data);
  } catch (const Error&) {
    // The disk is full, which the step will report better.
  }
}

void append_line(const Fd& file, const Json& object) {
  write_if_possible(file, object.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
}

void read_entry(const Json& line, Timeline& timeline) {
  Timeline::Entry& entry = timeline.entries[line.value("task", 0)];
  entry = {{.id = line.value("task", 0),
            .stage = line.value("stage", ""),
            .step = line.value("step", 0),
            .steps = line.value("steps", 0),
            .title = line.value("title", ""),
            .line = line.value("line", 0),
            .key = line.value("key", ""),
            .kept = line.value("kept", "")},
           line.value("start", 0.0),
           line.value("end", 0.0)};
  for (const auto outcome : {events::Outcome::Done, events::Outcome::Cached, events::Outcome::Failed,
                             events::Outcome::Interrupted}) {
    if (line.value("outcome", "") == outcome_name(outcome)) entry.outcome = outcome;
  }
}

PastBuild read_build(store::Store& store, uint64_t number) {
  PastBuild past{.directory = store.local() / store::kBuildsDirectory / std::to_string(number),
                 .timeline = {number}};
  for (const std::string& text :
       split(is_file(past.directory / "events") ? read_file(past.directory / "events", kGiB) : "", '\n')) {
    const Json line = Json::parse(text, nullptr, false);
    if (line.contains("task")) read_entry(line, past.timeline);
    if (!line.contains("schema")) continue;
    past.started_in = line.value("folder", "");
    past.context = line.value("context", "");
    past.time = line.value("time", "");
    past.secrets = strings_at(line, "secrets");
    past.agents = strings_at(line, "ssh");
  }
  std::error_code ignored;
  past.is_from_here =
      past.started_in == fs::current_path(ignored) || past.context == fs::current_path(ignored);
  return past;
}

}  // namespace

void Journal::open(store::Store& store, const BuildRequest& request) {
  const fs::path all = store.local() / store::kBuildsDirectory;
  create_private_directory(all);
  const std::vector<uint64_t> numbers = store::build_numbers(store);
  const std::lock_guard lock(mutex_);
  const TempDir aside = store.scratch();
  const fs::path made = aside.path() / "build";
  create_private_directory(made);
  directory_ = Fd::open(made, O_RDONLY | O_DIRECTORY);
  directory_.lock(LOCK_SH);
  store.lease().lend_to(made);
  events_ = directory_.open_at("events", O_WRONLY | O_CREAT | O_APPEND, 0600);
  std::vector<std::string> secret_flags;
  for (const SecretSource& secret : request.host.secrets) secret_flags.push_back(secret.flag_value);
  std::vector<std::string> ssh_flags;
  for (const SshSource& agent : request.host.ssh) ssh_flags.push_back(agent.flag_value);
  std::error_code is_no_directory;
  append_line(events_, {{"schema", 1},
                        {"time", format_time(now())},
                        {"folder", fs::current_path(is_no_directory)},
                        {"context", fs::canonical(request.context, is_no_directory)},
                        {"secrets", secret_flags},
                        {"ssh", ssh_flags}});
  // Another build may take a number first.
  timeline_ = {numbers.empty() ? 1 : numbers[0] + 1};
  for (; ::rename(made.c_str(), (all / std::to_string(timeline_.build)).c_str()) != 0; ++timeline_.build) {
    if (errno != ENOTEMPTY && errno != EEXIST) throw os_error("create a directory in " + all.string());
  }
  for (size_t i = kKeptBuilds; i < numbers.size(); ++i) {
    const fs::path old = all / std::to_string(numbers[i]);
    const Fd open(::open(old.c_str(), O_RDONLY | O_CLOEXEC), old);
    if (open && open.try_lock(LOCK_EX)) ::rename(old.c_str(), (aside.path() / old.filename()).c_str());
  }
}

Timeline Journal::timeline() {
  const std::lock_guard lock(mutex_);
  timeline_.seconds = watch_.seconds();
  return timeline_;
}

void Journal::append(const Timeline::Entry& entry) const {
  const events::Task& task = entry.task;
  append_line(events_, {{"task", task.id},
                        {"stage", task.stage},
                        {"step", task.step},
                        {"steps", task.steps},
                        {"title", task.title},
                        {"line", task.line},
                        {"key", task.key},
                        {"kept", task.kept},
                        {"start", entry.start},
                        {"end", entry.end},
                        {"outcome", entry.outcome ? outcome_name(*entry.outcome) : ""}});
}

void Journal::started(const events::Task& task) {
  next_.started(task);
  const std::lock_guard lock(mutex_);
  timeline_.entries[task.id] = {task, watch_.seconds(), watch_.seconds()};
}

void Journal::changed(const events::Task& task) {
  next_.changed(task);
  const std::lock_guard lock(mutex_);
  Timeline::Entry& entry = timeline_.entries[task.id];
  if (std::exchange(entry.task, task).kept != task.kept) append(entry);
}

void Journal::output(int task, std::string_view data) {
  {
    const std::lock_guard lock(mutex_);
    if (!logs_.contains(task)) {
      logs_[task] = Fd(::openat(directory_.get(), (std::to_string(task) + ".log").c_str(),
                                O_WRONLY | O_CREAT | O_CLOEXEC, 0600),
                       "a log");
      append(timeline_.entries[task]);
    }
    write_if_possible(logs_[task], data);
  }
  next_.output(task, data);
}

void Journal::finished(int task, events::Outcome outcome) {
  {
    const std::lock_guard lock(mutex_);
    Timeline::Entry& entry = timeline_.entries[task];
    entry.end = watch_.seconds();
    entry.outcome = outcome;
    logs_.erase(task);
    append(entry);
  }
  next_.finished(task, outcome);
}

std::vector<PastBuild> PastBuild::all(store::Store& store) {
  std::vector<PastBuild> builds;
  for (const uint64_t number : store::build_numbers(store)) builds.push_back(read_build(store, number));
  // One that was refused before it began hides nothing.
  std::erase_if(builds, [](const PastBuild& past) { return past.timeline.entries.empty(); });
  std::ranges::stable_sort(builds, std::greater(), &PastBuild::is_from_here);
  return builds;
}

PastBuild PastBuild::find(store::Store& store, const std::string& id) {
  for (PastBuild& past : all(store)) {
    if (id.empty() || std::to_string(past.timeline.build) == id) return std::move(past);
  }
  throw id.empty() ? Error(Fault::Input, "this store has no record of a build")
                         .remedy("build first, or check SLIPWAY_STORE")
                   : Error(Fault::Input, "there is no build " + quote(id))
                         .remedy("slipway logs --list shows those that are kept");
}

const Timeline::Entry* PastBuild::failure() const {
  const Timeline::Entry* found = nullptr;
  const auto rank = [](const Timeline::Entry& entry) {
    return std::tuple(entry.outcome != events::Outcome::Failed, entry.task.step == 0, entry.task.kept.empty(),
                      entry.end);
  };
  for (const auto& [id, entry] : timeline.entries) {
    if (entry.is_unfinished() && (found == nullptr || rank(entry) < rank(*found))) found = &entry;
  }
  return found;
}

}  // namespace slipway::driver
