#pragma once

// Connects the compiles of one RUN to the build's compile cache, and counts them for the progress display.

#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/redactor.hpp"
#include "base/stopwatch.hpp"
#include "compiles/service.hpp"
#include "engine/engine.hpp"
#include "engine/run/busy_time.hpp"
#include "engine/run/spread_pass.hpp"

namespace slipway::engine {

class StepCompiles final : public compiles::Service {
 public:
  // The arguments must outlive the object. The figures in `task` cover all attempts of the step together.
  StepCompiles(Engine& engine, const events::Tasks::Running& task) : engine_(engine), task_(task) {}

  std::vector<std::string> find_records(const Digest& key, Source source) override;
  std::optional<std::vector<std::string>> load_files(const Digest& key, const Digest& record) override;
  void add(const Digest& key, compiles::Result result) override;
  void report(const compiles::Report& report) override;
  compiles::Turn await_turn(const compiles::TurnRequest& request) override;
  void end_turn(uint64_t ticket, compiles::TurnEnding ending) override;
  void end_waits() override;

  // In a step that runs on several nodes, call before each pass. The pass must outlive its attempts.
  void set_pass(SpreadPass& pass) { pass_ = &pass; }
  // A copy of the figures so far.
  events::CompileStatistics figures();

  // These secrets are redacted from the reasons in the statistics.
  void set_secrets(std::vector<std::string> secrets) { secrets_ = std::move(secrets); }
  // Call after each attempt. Shows the final figures, and throws if --verify-compiles has found a wrong
  // result.
  void finish();

 private:
  void count(const compiles::Report& report);
  void count_compile_time(double seconds);
  bool count_for_team(const compiles::Report& report);
  void count_reason(std::map<std::string, unsigned>& counts, const std::string& reason) const;
  std::string compare_with_last_compile(const compiles::KeyParts& parts) const;
  void show_figures();

  Engine& engine_;
  const events::Tasks::Running& task_;
  std::vector<std::string> secrets_;
  SpreadPass* pass_ = nullptr;

  std::mutex mutex_;  // guards the members below
  events::CompileStatistics figures_;
  Stopwatch since_start_;
  BusyTime time_compiling_;
  team::Share share_;
  std::set<Digest> keys_compiled_by_team_;
  bool has_unshown_figures_ = false;
  Stopwatch since_shown_;
  std::vector<std::string> wrong_outputs_;
};

}  // namespace slipway::engine
