// `slipway build`: builds an image from a Dockerfile or from a stack, a TOML description of an image.
// This file calls driver::build(), shows the progress, and writes the files that --iidfile, --metadata-file
// and --trace ask for.
// make_build_command() is declared in cli/commands.hpp.

#include "driver/build.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/build_file_check.hpp"
#include "cli/build_flags.hpp"
#include "cli/commands.hpp"
#include "cli/progress/progress.hpp"
#include "driver/journal.hpp"

namespace slipway::cli {
namespace {

// The contents of --metadata-file. The keys are those of buildx, so existing CI scripts can read the file.
std::string build_metadata(const exporter::Result& result) {
  Json metadata{{"schema", 1}};

  if (result.image) {
    const image::Descriptor& root = result.root();
    metadata["containerimage.digest"] = root.digest.str();
    metadata["containerimage.config.digest"] = result.image->config_blob.digest.str();
    metadata["containerimage.descriptor"] = {
        {"mediaType", root.media_type}, {"digest", root.digest.str()}, {"size", root.size}};

    const bool has_resumed_step = result.image->config.labels.contains(store::kResumedLabel);
    if (has_resumed_step) metadata[store::kResumedLabel] = true;
  }

  std::vector<std::string> names;
  names.reserve(result.names.size());
  for (const image::Reference& name : result.names) names.push_back(name.str());
  if (!names.empty()) metadata["image.name"] = join(names, ",");

  return metadata.dump(/*indent=*/2) + "\n";
}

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

class BuildCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "build",
            .summary = "Build an image from a Dockerfile or a stack",
            .example = "slipway build -t app -o type=oci,dest=app.tar ."};
  }

  void declare(Arguments& arguments) override { flags_.declare(arguments); }

  // Errors are reported through the progress display, so that --progress json gets them as JSON.
  int run() override {
    if (flags_.asks_for_check()) return run_check_flag(flags_);

    const std::unique_ptr<Progress> progress = make_progress(flags_.progress_mode(), flags_.internal_steps());
    driver::Journal journal(*progress);
    try {
      build(journal, *progress);
      return 0;
    } catch (const std::exception& exception) {
      const Error error = to_error(exception);
      try {
        report_timeline_once(journal, *progress);
      } catch (const Error&) {
        // The build's error matters more than a failure to write the trace.
      }
      progress->report_failure(error);
      return static_cast<int>(error.fault());
    }
  }

 private:
  void build(driver::Journal& journal, Progress& progress) {
    const driver::BuildRequest request = flags_.request();
    check_report_path("--iidfile", flags_.iid_file);
    check_report_path("--metadata-file", flags_.metadata_file);
    check_report_path("--trace", flags_.trace_file);

    const exporter::Result result = driver::build(request, journal);

    report_timeline_once(journal, progress);
    progress.close();
    report_image(request, result);
  }

  // Shows the summary and writes the trace, after a successful or a failed build.
  // If an error occurs after a successful build, the function is called a second time, and then does nothing.
  void report_timeline_once(driver::Journal& journal, Progress& progress) {
    const driver::Timeline timeline = journal.timeline();
    if (timeline.entries.empty() || has_reported_timeline_) return;
    has_reported_timeline_ = true;

    progress.show_summary(timeline);
    if (!flags_.trace_file.empty()) write_report_file(flags_.trace_file, timeline.trace_json());
  }

  void report_image(const driver::BuildRequest& request, const exporter::Result& result) const {
    if (!flags_.metadata_file.empty()) write_report_file(flags_.metadata_file, build_metadata(result));
    if (!result.image) return;

    // As in Docker, the image ID is the digest of the config.
    const std::string image_id = result.image->config_blob.digest.str();
    if (!flags_.iid_file.empty()) write_report_file(flags_.iid_file, image_id);

    // The ID must not be appended to an archive on standard output.
    const bool stdout_has_archive =
        std::ranges::any_of(request.outputs.outputs, &exporter::Output::is_stdout);
    if (flags_.quiet && !stdout_has_archive) fmt::print("{}\n", image_id);
  }

  BuildFlags flags_;
  bool has_reported_timeline_ = false;
};

}  // namespace

std::unique_ptr<Command> make_build_command() { return std::make_unique<BuildCommand>(); }

}  // namespace slipway::cli
