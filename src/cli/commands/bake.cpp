// `slipway bake`: builds the targets of a bake file or a Compose file, as `docker buildx bake` does.
// src/bake reads the files. This file makes a build request of each target, or prints the targets.
// make_bake_command() is declared in cli/commands.hpp.

#include "bake/bake.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bake/print.hpp"
#include "base/files.hpp"
#include "base/flag_fields.hpp"
#include "base/text.hpp"
#include "cli/bake_flags.hpp"
#include "cli/build_file_check.hpp"
#include "cli/commands.hpp"
#include "cli/diagnostics.hpp"
#include "cli/progress/progress.hpp"
#include "cli/run_build.hpp"

namespace slipway::cli {
namespace {

// The first row is the heading.
void print_list_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) line += fmt::format("{:{}}  ", printable(row[i]), widths[i]);
    fmt::print("{}\n", trim(line));
  }
}

// The value of --list is "targets", "variables", or "type=TYPE,format=json".
struct ListFlag {
  explicit ListFlag(const std::string& text) {
    FlagFields fields(text.find('=') == std::string::npos ? "type=" + text : text);
    const std::string type = fields.take("type").value_or("");
    const std::string format = fields.take("format").value_or("table");
    fields.reject_unknown_keys(type);

    lists_variables = type == "variables";
    is_json = format == "json";
    if ((!lists_variables && type != "targets") || (!is_json && format != "table")) {
      throw malformed_flag("--list", text, "targets, variables or type=TYPE,format=json");
    }
  }

  bool lists_variables = false;
  bool is_json = false;
};

// Lints the target's Dockerfile, and returns the exit status.
int check_bake_target(const bake::Target& target, BuildFlags flags) {
  fmt::print("target {}\n", target.name);
  if (!target.dockerfile_inline) return run_check_flag(flags);

  const TempDir directory;
  flags.file = directory.path() / "dockerfile-inline";
  write_file(flags.file, *target.dockerfile_inline);
  return run_check_flag(flags);
}

// Several targets may write into one directory, but not into one archive.
void check_archive_paths(const std::vector<driver::NamedRequest>& requests) {
  std::map<fs::path, std::string> writers;  // the targets' names
  for (const driver::NamedRequest& named : requests) {
    for (const exporter::Output& output : named.request.outputs.outputs) {
      if (!output.archive) continue;
      const auto [writer, is_first] =
          writers.emplace(fs::absolute(output.dest).lexically_normal(), named.name);
      if (is_first) continue;
      throw Error(Fault::Input, fmt::format("the targets {} and {} both write to {}", quote(writer->second),
                                            quote(named.name), quote(output.dest.string())))
          .remedy("give each target's output a dest of its own");
    }
  }
}

void check_target_contexts(const std::vector<driver::NamedRequest>& requests) {
  for (const driver::NamedRequest& named : requests) {
    for (const auto& [name, location] : named.request.named_contexts) {
      std::string_view needed = location;
      if (!consume_prefix(needed, bake::kTargetPrefix) ||
          std::ranges::count(requests, needed, &driver::NamedRequest::name) > 0)
        continue;
      throw Error(Fault::Input, fmt::format("the target {} needs the image of {}, which is only linted",
                                            quote(named.name), quote(needed)))
          .remedy("remove the attribute call from that target");
    }
  }
}

class BakeCommand final : public Command {
 public:
  Description describe() const override {
    return {.name = "bake",
            .summary = "Build the targets of a bake file or a Compose file",
            .example = "slipway bake -f docker-bake.json --set '*.args.VERSION=2' --push release"};
  }

  void declare(Arguments& arguments) override {
    arguments.remaining("TARGET", targets_,
                        "A target, a group or a pattern; by default the group \"default\"");
    arguments.repeated("-f,--file", "FILE", files_,
                       "A bake file in JSON or HCL, or a Compose file; - reads standard input");
    arguments.repeated("--set", "PATTERN.KEY=VALUE", overrides_,
                       "Override an attribute of the matching targets; += adds to a list");
    arguments.flag("--print", prints_, "Print the targets as JSON, and build nothing");
    arguments.option("--list", "targets|variables", list_, "List what the files define, and build nothing");
    arguments.flag("--check", checks_, "Lint each target's file as slipway check does, and build nothing");
    arguments.flag("--push", pushes_, "Push each target that makes an image");
    arguments.flag("--load", loads_, "Keep each image in the store, which is the default without an output");
    arguments.flag("--no-cache", ignores_cache_, "Ignore the build cache, and run every step");
    arguments.flag("--pull", pulls_, "Always pull the latest version of each base image");
    attestations_.declare(arguments);
    arguments.option("--metadata-file", "FILE", common_.metadata_file,
                     "Write each target's digests and names to a JSON file");
    common_.declare_bake_flags(arguments);
    arguments.flag("-D,--debug", common_.debug, "Show all output of every step, as --progress plain does");
    arguments.option("--builder", "NAME", common_.builder,
                     "Accepted for compatibility with Docker; Slipway has no builder instances");
    arguments.repeated(
        "--allow", "ENTITLEMENT", entitlements_,
        "Accepted for compatibility with Docker; Slipway neither asks for nor grants entitlements");
  }

  int run() override {
    if (!list_.empty()) return list(ListFlag(list_));
    if (prints_) {
      const bake::Selection selection = bake::read_selection(request(), warnings_);
      print_warnings();
      fmt::print("{}", bake::to_json_text(selection));
      return 0;
    }
    return build();
  }

 private:
  // As in buildx, several flags are short forms of --set, and win over --set.
  bake::Request request() const {
    std::vector<std::string> overrides = overrides_;
    if (pushes_) overrides.emplace_back("*.push=true");
    if (loads_) overrides.emplace_back("*.load=true");
    if (ignores_cache_) overrides.emplace_back("*.no-cache=true");
    if (pulls_) overrides.emplace_back("*.pull=true");
    if (checks_) overrides.emplace_back("*.call=check");

    if (!attestations_.sbom.empty())
      overrides.push_back("*.attest=" + to_attest_value("sbom", attestations_.sbom));
    if (!attestations_.provenance.empty()) {
      overrides.push_back("*.attest=" + to_attest_value("provenance", attestations_.provenance));
    }
    for (const std::string& text : attestations_.attests) overrides.push_back("*.attest=" + text);

    return {.files = files_,
            .targets = targets_,
            .overrides = overrides,
            .environment = bake::process_environment()};
  }

  void print_warnings() const {
    for (const Warning& warning : warnings_) print_warning(warning);
  }

  int list(const ListFlag& flag) {
    std::vector<std::vector<std::string>> rows;
    std::string json;
    if (flag.lists_variables) {
      const std::vector<bake::Variable> variables = bake::list_variables(request(), warnings_);
      json = bake::to_json_text(variables);
      rows.push_back({"VARIABLE", "TYPE", "VALUE", "DESCRIPTION"});
      for (const bake::Variable& variable : variables) {
        rows.push_back(
            {variable.name, variable.type, variable.value.value_or("<null>"), variable.description});
      }
    } else {
      const std::vector<bake::ListedTarget> targets = bake::list_targets(request(), warnings_);
      json = bake::to_json_text(targets);
      rows.push_back({"TARGET", "DESCRIPTION"});
      for (const bake::ListedTarget& target : targets) rows.push_back({target.name, target.description});
    }

    print_warnings();
    if (flag.is_json) {
      fmt::print("{}", json);
    } else {
      print_list_table(rows);
    }
    return 0;
  }

  // Lints the targets whose `call` asks for that, and builds the others.
  int build() {
    int status = 0;
    std::vector<driver::NamedRequest> requests;
    try {
      const bake::Selection selection = bake::read_selection(request(), warnings_);
      for (const auto& [name, target] : selection.targets) {
        const BuildFlags flags = flags_for_target(target, common_);
        if (flags.check) {
          status = std::max(status, check_bake_target(target, flags));
          continue;
        }
        requests.push_back({.name = name, .request = flags.request()});
        requests.back().request.inline_dockerfile = target.dockerfile_inline;
        warn_of_ignored_settings(target, requests.back().request);
      }
      check_archive_paths(requests);
      check_target_contexts(requests);
    } catch (const std::exception& exception) {
      return report_failure(to_error(exception));
    }

    if (requests.empty()) {
      print_warnings();
      return status;
    }
    std::vector<Warning>& first_warnings = requests.front().request.flag_warnings;
    first_warnings.insert(first_warnings.begin(), warnings_.begin(), warnings_.end());
    return std::max(status, run_builds(common_, [&] { return requests; }));
  }

  // Uses the progress display, so that --progress json gets JSON. A warning may explain the error.
  int report_failure(const Error& error) const {
    const std::unique_ptr<Progress> progress = make_progress(common_.progress_mode());
    for (const Warning& warning : warnings_) progress->warning(warning);
    progress->report_failure(error);
    return static_cast<int>(error.fault());
  }

  void warn_of_ignored_settings(const bake::Target& target, const driver::BuildRequest& build) {
    const std::vector<exporter::Output>& outputs = build.outputs.outputs;
    const bool is_exported = std::ranges::any_of(outputs, [](const exporter::Output& output) {
      return output.type != exporter::OutputType::CacheOnly;
    });
    if (pushes_ && is_exported && std::ranges::none_of(outputs, &exporter::Output::push)) {
      warnings_.push_back(
          {.message = "the target " + quote(target.name) + " is not pushed, because of its outputs",
           .place = target.place_of("output"),
           .remedy = "to push it, add the output type=image"});
    }

    for (const std::string& entitlement : target.entitlements.value_or(std::vector<std::string>())) {
      if (entitlement == "network.host") continue;
      warnings_.push_back({.message = "the entitlement " + quote(entitlement) + " is ignored",
                           .place = target.place_of("entitlements"),
                           .remedy = "remove it; steps never get more privileges"});
    }
  }

  std::vector<std::string> targets_;
  std::vector<std::string> files_;
  std::vector<std::string> overrides_;
  std::string list_;
  bool prints_ = false;
  bool checks_ = false;
  bool pushes_ = false;
  bool loads_ = false;
  bool ignores_cache_ = false;
  bool pulls_ = false;
  AttestationFlags attestations_;
  std::vector<std::string> entitlements_;  // never read
  BuildFlags common_;                      // the flags that apply to every target
  std::vector<Warning> warnings_;          // about the files
};

}  // namespace

std::unique_ptr<Command> make_bake_command() { return std::make_unique<BakeCommand>(); }

}  // namespace slipway::cli
