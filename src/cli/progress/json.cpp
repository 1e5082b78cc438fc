// One object a line; docs/commands.md lists the events.

#include <nlohmann/json.hpp>

#include <cmath>
#include <map>
#include <mutex>
#include <utility>

#include "base/stopwatch.hpp"
#include "base/unicode.hpp"
#include "cli/progress/modes.hpp"

namespace slipway::cli {
namespace {

using Json = nlohmann::ordered_json;

double rounded(const Stopwatch& watch) { return std::round(watch.seconds() * 1000) / 1000; }

Json message_fields(const std::string& message, const std::optional<Place>& place,
                    const std::string& remedy) {
  Json fields = {{"message", message}};
  if (place) fields["file"] = place->file;
  if (place && place->line > 0) fields["line"] = place->line;
  if (place && place->column > 0) fields["column"] = place->column;
  if (!remedy.empty()) fields["remedy"] = remedy;
  return fields;
}

class JsonProgress final : public Progress {
 public:
  void started(const events::Task& task) override {
    Json fields = {{"task", task.id}, {"title", task.title}};
    if (!task.stage.empty()) fields["stage"] = task.stage;
    if (task.step > 0) fields.update({{"step", task.step}, {"steps", task.steps}});
    if (task.line > 0) fields.update({{"file", task.file}, {"line", task.line}});
    const std::lock_guard lock(mutex_);
    running_[task.id] = {};
    emit("started", fields);
  }

  void changed(const events::Task& task) override {
    const std::lock_guard lock(mutex_);
    const events::Task before = std::exchange(running_[task.id].task, task);
    if (before.reasons != task.reasons || before.expected_seconds != task.expected_seconds)
      emit("outlook",
           {{"task", task.id}, {"reasons", task.reasons}, {"expected_seconds", task.expected_seconds}});
  }

  void summarise(const driver::Timeline& timeline) override {
    Json stages = Json::array();
    Json path = Json::array();
    for (const driver::Timeline::Stage& stage : timeline.stages())
      stages.push_back({{"name", stage.name},
                        {"seconds", stage.seconds},
                        {"cpu_seconds", stage.cpu_seconds},
                        {"peak_memory", stage.peak_memory},
                        {"steps", stage.steps},
                        {"cached", stage.cached}});
    for (const auto& [name, seconds] : timeline.critical_path())
      path.push_back({{"name", name}, {"seconds", seconds}});
    emit("summary", {{"build", std::to_string(timeline.build)}, {"stages", stages}, {"critical_path", path}});
  }

  void output(int task, std::string_view data) override {
    const std::lock_guard lock(mutex_);
    std::string& held = running_[task].held;
    held += data;
    const size_t whole = held.size() - incomplete_character_size(held);
    emit_output(task, held.substr(0, whole));
    held.erase(0, whole);
  }

  void finished(int task, events::Outcome outcome) override {
    const std::lock_guard lock(mutex_);
    emit_output(task, running_[task].held);
    emit("finished", {{"task", task},
                      {"outcome", outcome_name(outcome)},
                      {"seconds", rounded(running_[task].watch)},
                      {"cpu_seconds", running_[task].task.cpu_seconds},
                      {"peak_memory", running_[task].task.peak_memory}});
    running_.erase(task);
  }

  void warning(const Warning& warning) override {
    const std::lock_guard lock(mutex_);
    emit("warning", message_fields(warning.message, warning.place, warning.remedy));
  }

  void close() override {}

  void failed(const Error& error) override {
    Json fields = message_fields(error.what(), error.place(), error.remedy());
    fields["status"] = static_cast<int>(error.fault());
    const std::lock_guard lock(mutex_);
    emit("error", fields);
  }

 private:
  struct Running {
    Stopwatch watch;
    std::string held;  // the beginning of a character
    events::Task task;
  };

  void emit_output(int task, const std::string& text) const {
    if (!text.empty()) emit("output", {{"task", task}, {"text", text}});
  }

  // In ASCII, so that no reader takes a character of the text for a line's end.
  void emit(const char* event, const Json& fields) const {
    Json object = {{"schema", 1}, {"event", event}, {"time", rounded(watch_)}};
    object.update(fields);
    show(object.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n");
  }

  Stopwatch watch_;
  std::mutex mutex_;
  std::map<int, Running> running_;
};

}  // namespace

std::unique_ptr<Progress> make_json_progress() { return std::make_unique<JsonProgress>(); }

}  // namespace slipway::cli
