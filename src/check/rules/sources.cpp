// Lint rules for sources that can change while the Dockerfile stays the same: an image tag such as "latest"
// (MovingTag), a git branch or a URL that follows one (MovingRef), and a cmake without a version
// (UnpinnedTool). A source is "pinned" if it names one fixed version.

#include <optional>

#include "base/text.hpp"
#include "check/matching.hpp"
#include "check/rules/rules.hpp"
#include "image/reference.hpp"

namespace slipway::check {
namespace {

constexpr const char* kPinRemedy = "name a commit or a release";

// Guesses from the name alone whether a git ref always means the same commit.
bool is_pinned_ref(const std::string& ref) {
  // Matches a commit such as "0123abc", a tag such as "refs/tags/a", and "FETCH_HEAD".
  // Also matches a ref with an unknown variable, such as "$REF", which gets the benefit of the doubt.
  static const Regex kCommitOrTag(R"(^[0-9a-f]{7,64}$|\$|^FETCH_HEAD$|^(refs/)?tags/)");
  // Matches branches that have a version in their name, such as "release/2.6", "origin/v2" and "1.x".
  static const Regex kVersionedBranch(R"(^(origin/|refs/heads/|release/)|\.x$)");

  if (kCommitOrTag.matches(ref)) return true;
  const bool has_version_number = ref.find_first_of("0123456789") != std::string::npos;
  return has_version_number && !kVersionedBranch.matches(ref);
}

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

void check_image_tag(const AnalyzedFile& file, const AnalyzedInstruction& instruction,
                     const plan::Source& source, Report& report) {
  // Matches "latest", "cuda-latest" and "nightly". An image without a tag has the tag "latest".
  static const Regex kMovingTag(R"((^|[-_.])latest($|[-_.])|^(main|master|nightly|edge|dev)$)");

  if (source.kind != plan::Source::Kind::Image || file.context_names.contains(source.name)) return;
  const std::optional<image::Reference> reference = image::Reference::try_parse(source.name);
  if (!reference || reference->digest() || file.context_names.contains(reference->familiar())) return;
  if (!kMovingTag.matches(reference->tag())) return;

  report.add(instruction, {.rule = "MovingTag",
                           .word = source.name,
                           .message = "the name " + quote(reference->familiar()) +
                                      " can refer to a different image in each build",
                           .remedy = suggest(source.name, stage_name_candidates(file),
                                             "name a version, or better a digest")});
}

// If `url` downloads a file from a branch or from the latest release, returns the telltale word, such as
// "main" or "latest". Otherwise returns empty text.
std::string moving_part_of_download(const std::string& url) {
  // Captures "latest" from "https://example.org/tool-latest.sh".
  // Captures "main" from "https://example.org/main/a.py".
  static const Regex kMovingPathPart(R"(://[^/]+/(?:.*?[-/_.])??(latest|main|master|HEAD)(?:[-/_.].*)?$)");
  // Matches the URL of a file, such as ".../install.sh" or ".../releases/latest/download/tool".
  static const Regex kFileDownload(R"(\.(sh|py|gz|tgz|xz|zip|whl|deb|rpm|run|txt|patch)$|latest/download)");
  return kFileDownload.matches(url) ? kMovingPathPart.capture(url) : "";
}

void check_url_is_pinned(const AnalyzedInstruction& instruction, const std::string& url, Report& report) {
  // Captures "main" from pip's "git+https://example.org/a@main", and from "https://example.org/a.git#main".
  static const Regex kRefInUrl(R"((?:^git\+\w+://[^/]+/[^@#]*@|\.git#)([^#:&]+))");

  const std::string ref = kRefInUrl.capture(url);
  if (!ref.empty() && !is_pinned_ref(ref)) {
    report.add(instruction, {.rule = "MovingRef",
                             .word = url,
                             .message = "the ref " + quote(ref) + " is a branch, which moves",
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
                                      " in it gives a different file after each release",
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

// Follows the git commands of one stage.
// A clone without a ref is fine if a checkout follows, even in a later RUN. Clones and checkouts are only
// counted, and are not matched by their directories.
class GitCommandChecker {
 public:
  explicit GitCommandChecker(Report& report) : report_(report) {}

  void check(const AnalyzedStage& stage) {
    for (const AnalyzedInstruction& instruction : stage.instructions) {
      for (const ShellCommand& command : instruction.commands) {
        if (command.program() == "git") check_git_command(instruction, command);
      }
    }
    if (cloning_instruction_ == nullptr) return;

    // A child stage may still do the checkout, unless the cloning step has already gone on to use the clone.
    const bool step_ends_with_git = cloning_instruction_->commands.back().program() == "git";
    if (!stage.has_children || !step_ends_with_git) report_unpinned_clones();
  }

 private:
  void check_git_command(const AnalyzedInstruction& instruction, const ShellCommand& command) {
    const std::vector<ShellWord> operands = command.operands({"-C", "-c", "-b", "-B", "--depth"});
    if (operands.empty()) return;
    const ShellWord& subcommand = operands.front();

    // With "--", as in `git checkout -- file`, the command restores files and does not move HEAD.
    const bool is_checkout = is_one_of(subcommand.text, {"checkout", "switch", "reset"}) &&
                             operands.size() > 1 && !command.has_word("--");
    std::string ref;
    if (subcommand.text == "clone") {
      ref =
          command.option_value("-b") + command.option_value("--branch") + command.option_value("--revision");
      // One RUN may clone several repositories before it checks any of them out. Clones that still lack a
      // checkout are therefore reported only when a later RUN clones again, or when the stage ends.
      if (cloning_instruction_ != &instruction) report_unpinned_clones();
      if (ref.empty() && !command.has_word("--no-checkout")) {
        cloning_instruction_ = &instruction;
        ++unpinned_clones_;
      }
    } else if (is_checkout) {
      ref = operands[1].text;
      if (unpinned_clones_ > 0) --unpinned_clones_;
    }
    if (ref.empty() || is_pinned_ref(ref)) return;

    // A ref that comes from a variable does not appear in the text.
    report_.add(instruction, {.rule = "MovingRef",
                              .word = contains_text(instruction.text, ref) ? ref : subcommand.written,
                              .message = "the ref " + quote(ref) + " seems to be a branch, which moves",
                              .remedy = kPinRemedy});
  }

  // Reports the clones that no checkout has followed, and forgets them.
  void report_unpinned_clones() {
    if (unpinned_clones_ > 0) {
      report_.add(*cloning_instruction_, {.rule = "MovingRef",
                                          .word = "clone",
                                          .message = "this clone takes whatever the default branch holds",
                                          .remedy = "check out a commit or a release"});
    }
    cloning_instruction_ = nullptr;
    unpinned_clones_ = 0;
  }

  Report& report_;
  const AnalyzedInstruction* cloning_instruction_ = nullptr;  // the latest RUN that cloned without a ref
  int unpinned_clones_ = 0;  // the clones of that RUN that still lack a checkout
};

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
    GitCommandChecker(report).check(stage);
  }
}

}  // namespace slipway::check
