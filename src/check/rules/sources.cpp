// Lint rules for sources that can change while the Dockerfile stays the same: an image tag such as "latest"
// (MovingTag), a URL that follows a git branch (MovingRef), and a cmake without a version
// (UnpinnedTool). A source is "pinned" if it names one fixed version.

#include <optional>

#include "base/text.hpp"
#include "check/matching.hpp"
#include "check/rules/addresses.hpp"
#include "check/rules/rules.hpp"
#include "image/reference.hpp"

namespace slipway::check {
namespace {

constexpr const char* kPinRemedy = "name a commit or a release";

// The candidates for "did you mean", since an image without a tag is often a misspelt stage name.
std::vector<std::string> stage_name_candidates(const AnalyzedFile& file) {
  // The search for a similar name takes time for each candidate. Later stages are never suggested.
  constexpr size_t kMaxCandidates = 200;
  std::vector<std::string> names;
  for (const AnalyzedStage& stage : file.stages) {
    if (names.size() == kMaxCandidates) break;
    names.push_back(stage.planned->name);
  }
  return names;
}

// Matches "FROM $BASE", whose default is only an example, but not "FROM debian:$TAG".
bool takes_image_from_argument(const AnalyzedInstruction& instruction) {
  static const Regex kWholeImageIsVariable(R"re(^\s*(?i:FROM)\s+(--\S+\s+)?"?\$(\w+|\{[^}]*\})"?(\s|$))re");
  return kWholeImageIsVariable.matches(instruction.text);
}

void check_image_tag(const AnalyzedFile& file, const AnalyzedInstruction& instruction,
                     const plan::Source& source, Report& report) {
  // Matches "latest", "cuda-latest" and "nightly". An image without a tag has the tag "latest".
  static const Regex kMovingTag(R"((^|[-_.])latest($|[-_.])|^(main|master|nightly|edge|dev)$)");

  if (source.kind != plan::Source::Kind::Image || file.context_names.contains(source.name)) return;
  const std::optional<image::Reference> reference = image::Reference::try_parse(source.name);
  if (!reference || reference->digest() || file.context_names.contains(reference->familiar())) return;
  if (!kMovingTag.matches(reference->tag())) return;

  const std::string stage_suggestion = suggest(source.name, stage_name_candidates(file), "");
  Problem problem{
      .rule = "MovingTag",
      .word = source.name,
      .message = "the name " + quote(reference->familiar()) + " can refer to a different image in each build",
      .remedy = "name a version, or better a digest"};

  // A plain word in --from is far more often a named context than an image.
  const bool is_plain_word = source.name.find_first_of("/:") == std::string::npos;
  if (!stage_suggestion.empty()) {
    problem.remedy = stage_suggestion;
  } else if (is_plain_word && instruction.keyword() != "FROM") {
    problem.severity = Severity::Note;
    problem.message =
        quote(source.name) + " is no stage, and so must be a named context or an image with no tag";
    problem.remedy =
        "pass --build-context " + printable(source.name) + "=SOURCE, or name a version of the image";
  } else if (takes_image_from_argument(instruction)) {
    problem.severity = Severity::Note;
  }
  report.add(instruction, problem);
}

void check_url_is_pinned(const AnalyzedInstruction& instruction, const std::string& url, Report& report) {
  // Captures "main" from pip's "git+https://example.org/a@main", and from "https://example.org/a.git#main".
  static const Regex kRefInUrl(R"((?:^git\+\w+://[^/]+/[^@#]*@|\.git#)([^#:&=]+)(?:[#:&]|$))");
  // Captures "a" from both of these URLs.
  static const Regex kRepositoryName(R"(://[^/]+/(?:[^@#]*/)?([^/@#]+?)(?:\.git)?/?[@#])");

  const std::string ref = kRefInUrl.capture(url);
  if (!ref.empty() && !is_pinned_ref(ref)) {
    report.add(instruction, {.rule = "MovingRef",
                             .word = url,
                             .message = "the ref " + quote(ref) + " of " +
                                        quote(kRepositoryName.capture(url)) + " is a branch, which moves",
                             .remedy = kPinRemedy});
    return;
  }

  // An unknown variable in the URL may hold the ref.
  if (ref.empty() && url.starts_with("git+") && !contains_text(url, "$")) {
    report.add(instruction, {.rule = "MovingRef",
                             .word = url,
                             .message = "this installs whatever the default branch holds",
                             .remedy = "add @COMMIT to the address"});
    return;
  }

  const std::string moving_part = moving_part_of_download(url);
  if (moving_part.empty()) return;
  report.add(instruction, {.rule = "MovingRef",
                           .word = url,
                           .message = "a URL with " + quote(moving_part) +
                                      " in it can give a different file in each build",
                           .remedy = kPinRemedy});
}

void check_urls_are_pinned(const AnalyzedInstruction& instruction, Report& report) {
  // A URL in a LABEL is never fetched, and ADD --checksum fixes the content of any URL.
  const auto* copy = instruction.parsed<dockerfile::Copy>();
  const bool has_checksum = copy != nullptr && !copy->checksum.empty();
  if (instruction.keyword() == "LABEL" || has_checksum) return;
  for (const std::string& url : instruction.urls()) check_url_is_pinned(instruction, url, report);
}

void check_added_repositories(const AnalyzedInstruction& instruction, Report& report) {
  const auto* copy = instruction.planned<plan::Copy>();
  if (copy == nullptr) return;
  for (const plan::Input& input : copy->inputs) {
    const auto* git = std::get_if<plan::GitInput>(&input);
    if (git == nullptr || !git->ref.empty() || !git->commit.empty()) continue;
    report.add(instruction, {.rule = "MovingRef",
                             .word = git->remote,
                             .message = "this ADD takes whatever the default branch holds",
                             .remedy = "add #COMMIT to the address"});
  }
}

void check_unpinned_cmake(const AnalyzedInstruction& instruction, Report& report) {
  for (const ShellCommand& command : instruction.commands) {
    if (!command.installs_python_packages() || !command.has_word("cmake")) continue;
    const bool has_constraints_file = !command.option_value("-c").empty();
    if (has_constraints_file) continue;
    report.add(instruction,
               {.rule = "UnpinnedTool",
                .severity = Severity::Note,
                .word = "cmake",
                .message = "cmake has no version here, and its major releases refuse older projects",
                .remedy = R"(give a bound, such as "cmake<4")"});
  }
}

}  // namespace

void check_sources(const AnalyzedFile& file, Report& report) {
  for (const AnalyzedInstruction* instruction : file.all_instructions()) {
    check_urls_are_pinned(*instruction, report);
    if (instruction->step == nullptr) continue;
    for (const plan::Source& source : plan::sources_of(*instruction->step)) {
      check_image_tag(file, *instruction, source, report);
    }
    check_added_repositories(*instruction, report);
    check_unpinned_cmake(*instruction, report);
  }

  for (const AnalyzedStage& stage : file.stages) {
    check_image_tag(file, stage.from, stage.planned->base, report);
  }
}

}  // namespace slipway::check
