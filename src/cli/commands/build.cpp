#include "driver/build.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <utility>

#include "base/text.hpp"
#include "cli/build_flags.hpp"
#include "cli/commands.hpp"
#include "cli/progress/progress.hpp"
#include "driver/journal.hpp"

namespace slipway::cli {
namespace {

// The keys are those that buildx writes.
std::string metadata_json(const exporter::Result& result) {
  nlohmann::json metadata{{"schema", 1}};
  if (result.image) {
    const image::Descriptor& manifest = result.image->manifest;
    metadata["containerimage.digest"] = manifest.digest.str();
    metadata["containerimage.config.digest"] = result.image->config_blob.digest.str();
    metadata["containerimage.descriptor"] = {
        {"mediaType", manifest.media_type}, {"digest", manifest.digest.str()}, {"size", manifest.size}};
  }
  if (result.image && result.image->config.labels.contains(store::kResumedLabel))
    metadata[store::kResumedLabel] = true;
  std::vector<std::string> names;
  names.reserve(result.names.size());
  for (const auto& name : result.names) names.push_back(name.str());
  if (!names.empty()) metadata["image.name"] = join(names, ",");
  return metadata.dump(2) + "\n";
}

void check_writable(const std::string& flag, const fs::path& file) {
  if (file.empty() || (fs::is_directory(fs::absolute(file).parent_path()) && !fs::is_directory(file))) return;
  throw Error(Fault::Input, flag + " " + quote(file.string()) + " cannot be written")
      .remedy("name a file in a directory that exists");
}

// In place, since the file may be /dev/stdout or a pipe.
void write_report(const fs::path& file, const std::string& text) {
  if (!file.empty()) Fd::open(file, O_WRONLY | O_CREAT | O_TRUNC, 0666).write(text);
}

class BuildCommand final : public Command {
 public:
  Description describe() const override {
    return {"build", "Build an image from a stack or a Dockerfile",
            "slipway build -t app -o type=oci,dest=app.tar ."};
  }

  void declare(Arguments& arguments) override { flags_.declare(arguments); }

  int run() override {
    const std::unique_ptr<Progress> progress = make_progress(flags_.progress_mode());
    driver::Journal journal(*progress);
    try {
      const driver::BuildRequest request = flags_.request();
      check_writable("--iidfile", flags_.iid_file);
      check_writable("--metadata-file", flags_.metadata_file);
      check_writable("--trace", flags_.trace);
      const exporter::Result result = driver::build(request, journal);
      conclude(journal, *progress);
      progress->close();
      report(request, result);
      return 0;
    } catch (const std::exception& exception) {
      const Error error = to_error(exception);
      try {
        conclude(journal, *progress);
      } catch (const Error&) {
        // The build's own error matters more.
      }
      progress->failed(error);
      return static_cast<int>(error.fault());
    }
  }

 private:
  void conclude(driver::Journal& journal, Progress& progress) {
    const driver::Timeline timeline = journal.timeline();
    if (timeline.entries.empty() || std::exchange(is_concluded_, true)) return;
    progress.summarise(timeline);
    if (!flags_.trace.empty()) write_report(flags_.trace, timeline.trace());
  }

  void report(const driver::BuildRequest& request, const exporter::Result& result) const {
    write_report(flags_.metadata_file, metadata_json(result));
    if (!result.image) return;
    const std::string id = result.image->config_blob.digest.str();
    write_report(flags_.iid_file, id);
    const bool streamed = std::ranges::any_of(request.outputs.outputs, &exporter::Output::is_stdout);
    if (flags_.quiet && !streamed) fmt::print("{}\n", id);
  }

  BuildFlags flags_;
  bool is_concluded_ = false;
};

}  // namespace

std::unique_ptr<Command> make_build_command() { return std::make_unique<BuildCommand>(); }

}  // namespace slipway::cli
