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

  int build() {
    // BUILD
    int status = 0;
    for (const auto& [name, target] : bake::read_selection(request(), warnings_).targets) {
      const BuildFlags flags = flags_for_target(target, common_);
      if (!flags.asks_for_check()) throw Error(Fault::Input, "only --print, --list and --check work so far");
      status = std::max(status, check_bake_target(target, flags));
    }
    return status;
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
