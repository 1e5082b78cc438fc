// Calls the driver, shows the progress, and writes the files that --iidfile, --metadata-file and --trace ask
// for.

#include "cli/run_build.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/build_results.hpp"
#include "cli/progress/progress.hpp"
#include "driver/build.hpp"

namespace slipway::cli {
namespace {

using Results = std::vector<driver::TargetResult>;

// Detects a mistyped path before the build, and not hours later. An empty path means that the flag is absent.
void check_report_path(const std::string& flag, const fs::path& file) {
  if (file.empty()) return;

  const bool parent_exists = fs::is_directory(fs::absolute(file).parent_path());
  if (parent_exists && !fs::is_directory(file)) return;
  throw Error(Fault::Input, flag + " " + quote(file.string()) + " cannot be written")
      .remedy("name a file in a directory that exists");
}

// The file may be /dev/stdout or a named pipe, so it is overwritten in place instead of being replaced.
void write_report_file(const fs::path& file, const std::string& text) {
  Fd::open(file, O_WRONLY | O_CREAT | O_TRUNC, 0666).write(text);
}

// Whether the reports are about one image, or list the targets by name.
enum class Reporting { OneTarget, ByTarget };

class BuildRun {
 public:
  BuildRun(const BuildFlags& flags, Reporting reporting)
      : flags_(flags),
        reporting_(reporting),
        progress_(make_progress(flags.progress_mode(), flags.internal_steps())),
        journal_(*progress_) {}

  int run(const std::function<void(driver::Journal&, Results&)>& build) {
    std::optional<Error> failure;
    // The first error matters more than a later failure to write a report.
    const auto attempt = [&](const std::function<void()>& work) {
      try {
        work();
      } catch (const std::exception& exception) {
        if (!failure) failure = to_error(exception);
      }
    };

    attempt([&] {
      check_report_paths();
      build(journal_, results_);
    });
    attempt([&] { report_timeline(); });
    if (!failure || reporting_ == Reporting::ByTarget) attempt([&] { report_results(); });

    if (!failure) return 0;
    progress_->report_failure(*failure);
    return static_cast<int>(failure->fault());
  }

 private:
  void check_report_paths() const {
    const bool has_placeholder = flags_.iid_file.find(kTargetPlaceholder) != std::string::npos;
    if (reporting_ == Reporting::ByTarget && !flags_.iid_file.empty() && !has_placeholder) {
      throw Error(Fault::Input, "--iidfile holds one image's ID, but this command may build several images")
          .remedy("write {target} in the file's name, or use --metadata-file");
    }
    const bool has_directory_for_each =
        fs::path(flags_.iid_file).parent_path().string().find(kTargetPlaceholder) != std::string::npos;
    if (reporting_ == Reporting::OneTarget || !has_directory_for_each)
      check_report_path("--iidfile", flags_.iid_file);
    check_report_path("--metadata-file", flags_.metadata_file);
    check_report_path("--trace", flags_.trace_file);
  }

  void report_timeline() {
    const driver::Timeline timeline = journal_.timeline();
    if (timeline.entries.empty()) return;

    progress_->show_summary(timeline);
    if (!flags_.trace_file.empty()) write_report_file(flags_.trace_file, timeline.trace_json());
  }

  void report_results() {
    if (results_.empty()) return;
    progress_->close();

    const bool is_by_target = reporting_ == Reporting::ByTarget;
    if (!flags_.metadata_file.empty()) {
      write_report_file(flags_.metadata_file,
                        is_by_target ? metadata_by_target(results_) : metadata_of(results_.front()));
    }
    for (const driver::TargetResult& result : results_) report_image_id(result);

    if (flags_.quiet || flags_.preflight) return;
    const std::string mode = flags_.progress_mode();
    const bool is_read_by_people = mode == "auto" || mode == "tty" || mode == "plain";
    if (is_by_target && !is_stdout_taken()) {
      fmt::print("{}", results_table(results_));
      std::fflush(stdout);
    } else if (!is_by_target && is_read_by_people) {
      fmt::print(stderr, "{}", result_text(results_.front()));
    }
  }

  // As in Docker, the image ID is the digest of the config.
  void report_image_id(const driver::TargetResult& result) const {
    if (result.failure || !result.exported.image) return;
    const std::string image_id = result.exported.image->config_blob.digest.str();

    std::string file = flags_.iid_file;
    if (reporting_ == Reporting::ByTarget) file = replace_all(file, kTargetPlaceholder, result.name);
    if (!file.empty()) {
      fs::create_directories(fs::absolute(file).parent_path());
      write_report_file(file, image_id);
    }
    if (flags_.quiet && !is_stdout_taken()) fmt::print("{}\n", image_id);
  }

  // No text must be appended to an archive on standard output.
  bool is_stdout_taken() const {
    return std::ranges::any_of(results_, [](const driver::TargetResult& result) {
      return std::ranges::count(result.written, fs::path(exporter::kStdoutDest)) > 0;
    });
  }

  const BuildFlags& flags_;
  Reporting reporting_;
  std::unique_ptr<Progress> progress_;
  driver::Journal journal_;
  Results results_;
};

}  // namespace

int run_build(const BuildFlags& flags) {
  BuildRun run(flags, flags.targets.empty() ? Reporting::OneTarget : Reporting::ByTarget);
  return run.run(
      [&](driver::Journal& journal, Results& results) { driver::build(flags.request(), journal, results); });
}

int run_builds(const BuildFlags& flags,
               const std::function<std::vector<driver::NamedRequest>()>& make_requests) {
  BuildRun run(flags, Reporting::ByTarget);
  return run.run([&](driver::Journal& journal, Results& results) {
    driver::build_together(make_requests(), journal, results);
  });
}

}  // namespace slipway::cli
