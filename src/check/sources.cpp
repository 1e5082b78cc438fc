// Sources that can change while the file stays the same.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "check/pattern.hpp"
#include "check/subject.hpp"
#include "image/reference.hpp"

namespace slipway::check {
namespace {

constexpr const char* kPinRemedy = "name a commit or a release";

// A commit, or a tag with a version in it. What is not known gets the benefit of the doubt.
bool stays_put(const std::string& ref) {
  return matches<R"(^[0-9a-f]{7,64}$|\$|^FETCH_HEAD$|^(refs/)?tags/)">(ref) ||
         (matches<R"(\d)">(ref) && !matches<R"(^(origin/|refs/heads/|release/)|\.x$)">(ref));
}

std::vector<std::string> stage_names(const Subject& subject) {
  constexpr size_t kMostChoices = 200;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(kMostChoices, subject.stages.size()); ++i)
    names.push_back(subject.stages[i].planned->name);
  return names;
}

void check_image_name(Subject& subject, const Line& line, const plan::Source& source) {
  if (source.kind != plan::Source::Kind::Image || subject.contexts.contains(source.name)) return;
  const auto name = image::Reference::try_parse(source.name);
  if (name && !name->digest() && !subject.contexts.contains(name->familiar()) &&
      matches<R"((^|[-_.])latest($|[-_.])|^(main|master|nightly|edge|dev)$)">(name->tag()))
    subject.add(line, source.name, "MovingTag", Severity::Warning,
                "the image " + quote(name->familiar()) + " can be another one at each build",
                suggest(source.name, stage_names(subject), "name a version, or better a digest"));
}

void check_addresses(Subject& subject, const Line& line) {
  if (line.as<dockerfile::Label>() != nullptr) return;
  for (const std::string& url : line.addresses()) {
    const std::string ref = first_match<R"((?:^git\+\w+://[^/]+/[^@#]*@|\.git#)([^#:&]+))">(url);
    if (!ref.empty() && !stays_put(ref)) {
      subject.add(line, url, "MovingRef", Severity::Warning,
                  "the ref " + quote(ref) + " is a branch, which moves", kPinRemedy);
    } else if (ref.empty() && url.starts_with("git+") && url.find('$') == std::string::npos) {
      subject.add(line, url, "MovingRef", Severity::Warning,
                  "this installs whatever the default branch holds", "add @COMMIT to the address");
    } else if (const std::string part =
                   first_match<R"(://[^/]+/(?:.*?[-/_.])??(latest|main|master|HEAD)(?:[-/_.].*)?$)">(url);
               !part.empty() &&
               matches<R"(\.(sh|py|gz|tgz|xz|zip|whl|deb|rpm|run|txt|patch)$|latest/download)">(url)) {
      subject.add(line, url, "MovingRef", Severity::Warning,
                  "an address with " + quote(part) + " in it gives another file at each release", kPinRemedy);
    }
  }
}

void check_git(Subject& subject, const Stage& stage) {
  const Line* unpinned = nullptr;  // with clones that no checkout has followed yet
  int clones = 0;
  const auto report_clone = [&] {
    if (const Line* line = std::exchange(unpinned, nullptr); std::exchange(clones, 0) > 0)
      subject.add(*line, "clone", "MovingRef", Severity::Warning,
                  "this clone takes whatever the default branch holds", "check out a commit or a release");
  };
  for (const Line& line : stage.lines) {
    for (const Command& command : line.commands) {
      const std::vector<Word> words = command.operands({"-C", "-c", "-b", "-B", "--depth"});
      if (command.program() != "git" || words.empty()) continue;
      std::string ref;
      if (words[0].text == "clone") {
        ref = command.value_of("-b") + command.value_of("--branch") + command.value_of("--revision");
        // Several clones may be followed by their checkouts, so only a clone in a later step ends the wait.
        if (unpinned != &line) report_clone();
        if (ref.empty() && !command.has("--no-checkout")) unpinned = &line, ++clones;
      } else if (matches<"^(checkout|switch|reset)$">(words[0].text) && words.size() > 1 &&
                 !command.has("--")) {
        ref = words[1].text;
        clones = std::max(0, clones - 1);
      }
      if (!ref.empty() && !stays_put(ref))
        subject.add(line, line.text.find(ref) == std::string::npos ? words[0].written : ref, "MovingRef",
                    Severity::Warning, "the ref " + quote(ref) + " seems to be a branch, which moves",
                    kPinRemedy);
    }
  }
  // A stage that is built on this one may check it out, unless the same step has used it already.
  if (!stage.has_children || (unpinned != nullptr && unpinned->commands.back().program() != "git"))
    report_clone();
}

void check_step_sources(Subject& subject, const Line& line) {
  if (line.step == nullptr) return;
  for (const plan::Source& source : plan::sources_of(*line.step)) check_image_name(subject, line, source);
  const auto* copy = line.planned<plan::Copy>();
  for (const plan::Input& input : copy == nullptr ? std::vector<plan::Input>() : copy->inputs) {
    const auto* git = std::get_if<plan::GitInput>(&input);
    if (git != nullptr && git->ref.empty() && git->commit.empty())
      subject.add(line, git->remote, "MovingRef", Severity::Warning,
                  "this takes whatever the default branch holds", "add #COMMIT to the address");
  }
  for (const Command& command : line.commands) {
    if (command.installs_python_packages() && command.has("cmake") && command.value_of("-c").empty())
      subject.add(line, "cmake", "UnpinnedTool", Severity::Note,
                  "cmake has no version here, and its major releases refuse older projects",
                  R"(give a bound, such as "cmake<4")");
  }
}

}  // namespace

void check_sources(Subject& subject) {
  for (const Line* line : subject.all_lines()) {
    const auto* copy = line->as<dockerfile::Copy>();
    if (copy == nullptr || copy->checksum.empty()) check_addresses(subject, *line);
    check_step_sources(subject, *line);
  }
  for (const Stage& stage : subject.stages) {
    check_image_name(subject, stage.from, stage.planned->base);
    check_git(subject, stage);
  }
}

}  // namespace slipway::check
