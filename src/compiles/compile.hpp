#pragma once

// The compile cache's side of one call of a compiler: computes the key, looks for a result, and stores the
// result of a compile that had to run. docs/compile-cache.md describes the design.
//
//   Compile compile(command, files, summaries, service);
//   if (const std::optional<Recorded> hit = compile.find()) {
//     ... write the outputs ...
//     compile.report_hit(*hit);
//   } else {
//     ... run the compiler, and describe its system calls to compile.recording() ...
//     compile.finish(seconds);
//   }

#include <optional>
#include <string>
#include <vector>

#include "base/stopwatch.hpp"
#include "compiles/recording.hpp"
#include "compiles/renaming.hpp"
#include "compiles/service.hpp"

namespace slipway::compiles {

// Sets Command::words from the command's arguments, response files and variables.
void expand_arguments(Command& command, const FileView& files);

class Compile {
 public:
  // `summaries` and `service` must outlive the object.
  Compile(Command command, FileView files, FileSummaries& summaries, Service& service);

  const Command& command() const { return command_; }
  const FileView& files() const { return files_; }
  Role role() const { return role_; }
  const Digest& key() const { return key_; }
  // Why the command must not be cached, or an empty string. With an objection, find() must not be called.
  const std::string& objection() const { return objection_; }

  // Returns a valid result, with the present compile's random names in its paths, messages and files.
  std::optional<Recorded> find();
  void report_hit(const Recorded& hit);
  void report_uncached(const std::string& reason);

  // Makes finish() compare the outputs with those of a result from find().
  void expect(Recorded hit) { expected_ = std::move(hit); }
  bool is_verifying() const { return expected_.has_value(); }
  void note_start_of_compiler() { running_time_.emplace(); }
  Recording& recording() { return recording_; }
  // Call after the compiler has succeeded. `seconds` is the processor time that the compile takes with no
  // cache.
  void finish(double seconds);

 private:
  void compute_key();
  bool is_valid(const Record& record, Surroundings& surroundings);
  std::optional<Recorded> fit_to_present(Record record, std::vector<std::string> files);
  std::optional<std::string> first_unexpected_output(const Recorded& fresh) const;
  void note_miss(const std::string& reason);
  void report(Report::Outcome outcome, const std::string& reason = {}, double seconds_saved = 0);

  const Command command_;
  const FileView files_;
  FileSummaries& summaries_;
  Service& service_;
  const Role role_;
  const RandomNames names_;
  Recording recording_;

  std::string objection_;
  KeyParts key_parts_;
  Digest key_;
  std::string miss_reason_;
  std::optional<Recorded> expected_;
  std::optional<Stopwatch> running_time_;
};

}  // namespace slipway::compiles
