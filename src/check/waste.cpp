// Bytes that a layer ships for nothing.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "check/pattern.hpp"
#include "check/subject.hpp"

namespace slipway::check {
namespace {

bool only_tidies(const Command& command) {
  return command.words.empty() ||
         (command.is_package_manager() && !command.has("install") && !command.has("update") &&
          !command.has("add") && !command.has("upgrade") && !command.has("sync") && !command.has("create") &&
          !command.has("run") && !command.has("build") && !command.has("ci")) ||
         matches<
             "^(rm|find|chmod|chown|chgrp|fix-permissions|cd|set|echo|true|ls|ldconfig|(user|group)(add|mod)|"
             "add("
             "user|group))$">(command.program());
}

// Up to its first wildcard or unknown variable.
std::optional<RootPath> path_of(const Word& word, const RootPath& directory) {
  const std::string known = word.text.substr(0, word.text.find_first_of("*?[$"));
  if (word.text.starts_with('$') || word.text.starts_with('~')) return std::nullopt;
  return directory.resolve(known);
}

// What the earlier layers of a stage are known to hold.
struct Earlier {
  std::set<RootPath> paths;  // that a COPY wrote, or that a RUN named as its output
  std::set<std::string> packages;
  std::set<RootPath> empty;  // directories that were made, with no step since that could fill them

  bool overlaps(const RootPath& path) const {
    for (RootPath above = path; !above.is_root(); above = above.parent()) {
      if (paths.contains(above)) return true;
    }
    return std::ranges::any_of(paths, [&](const RootPath& one) { return path.contains(one); });
  }
  void add(const RootPath& path) {
    constexpr size_t kMostPaths = 300;
    if (paths.size() < kMostPaths && !path.is_root() && path.str() != "/tmp") paths.insert(path);
  }
};

class StepWaste {
 public:
  StepWaste(Subject& subject, const Stage& stage, const Line& line, const plan::Run& run,
            const Earlier& earlier)
      : subject_(subject),
        line_(line),
        run_(run),
        earlier_(earlier),
        directory_(run.directory),
        severity_(stage.ships ? Severity::Warning : Severity::Note),
        is_only_tidying_(std::ranges::all_of(line.commands, only_tidies)) {}

  // Returns what this step adds.
  Earlier check() {
    for (const Command& command : line_.commands) {
      const std::string program = command.program();
      const std::vector<Word> words = command.operands();
      if (program == "cd" && !words.empty())
        directory_ = path_of(words[0], directory_).value_or(RootPath("/unknown"));
      if (program == "rm") check_removal(words);
      if (command.is_package_manager()) check_packages(command, words);
      const bool is_recursive = std::ranges::any_of(command.words, [](const Word& word) {
        return matches<"^(-[a-z]*R[a-z]*|--recursive)$">(word.text);
      });
      if (program == "fix-permissions" || (matches<"^ch(mod|own|grp)$">(program) && is_recursive))
        check_recursion(command, words);
      if (program == "find" && !words.empty() && (command.has("chmod") || command.has("chown")) &&
          is_only_tidying_)
        check_recursion(command, {words[0], words[0]});
      if (command.is_package_manager() && is_only_tidying_ && (command.has("clean") || command.has("cache")))
        report_removal(command.start(), "its cache");
      note_outputs(command, words);
    }
    return std::move(here_);
  }

 private:
  bool is_from_earlier(const Word& word) const {
    const std::optional<RootPath> path = path_of(word, directory_);
    if (!path) return is_only_tidying_;
    return !here_.overlaps(*path) && !earlier_.empty.contains(*path) &&
           (is_only_tidying_ || earlier_.overlaps(*path)) &&
           std::ranges::none_of(run_.mounts,
                                [&](const plan::Mount& mount) { return mount.target.contains(*path); });
  }

  void check_removal(const std::vector<Word>& words) {
    // Small files in /etc are removed for what they do, not for their size.
    const auto found = std::ranges::find_if(words, [&](const Word& word) {
      return !word.text.starts_with("/etc/") && !word.text.ends_with("EXTERNALLY-MANAGED") &&
             (is_only_tidying_ || !matches<R"(^/(var/|tmp/\*|root/\.cache))">(word.text)) &&
             is_from_earlier(word);
    });
    if (found != words.end()) report_removal(found->written, quote(found->text));
  }

  void check_packages(const Command& command, const std::vector<Word>& words) {
    const bool removes =
        command.has("remove") || command.has("purge") || command.has("uninstall") || command.has("del");
    for (const Word& word : words) {
      if (matches<"^(pip|install|add|remove|purge|uninstall|del)$">(word.text)) continue;
      if (!removes) here_.packages.insert(word.text);
      if (removes && !here_.packages.contains(word.text) &&
          (is_only_tidying_ || earlier_.packages.contains(word.text)))
        return report_removal(word.written, quote(word.text));
    }
  }

  void report_removal(const std::string& at, const std::string& what) {
    if (std::exchange(told_removal_, true)) return;
    subject_.add(line_, at, "LateRemoval", severity_,
                 "removing " + what + " here saves nothing: an earlier layer holds it",
                 "remove it in the step that adds it, or bring it in with RUN --mount=type=bind");
  }

  void check_recursion(const Command& command, const std::vector<Word>& words) {
    for (size_t i = command.program() == "fix-permissions" ? 0 : 1; i < words.size(); ++i) {
      if (!is_from_earlier(words[i])) continue;
      return subject_.add(line_, command.start(), "RecursiveChange", severity_,
                          fmt::format("{} puts every file under {} into this layer again", command.program(),
                                      quote(words[i].text)),
                          "do it in the step that writes the files, or use COPY --chown and --chmod");
    }
  }

  void note_outputs(const Command& command, const std::vector<Word>& words) {
    std::vector<Word> outputs;
    const std::string program = command.program();
    if (program == "mkdir") outputs = words;
    if (program == "useradd" || program == "adduser")
      outputs = {{"/home", ""}, {command.value_of("-d") + command.value_of("--home"), ""}};
    if (matches<"^(cp|mv|venv)$">(program) && !words.empty()) outputs.push_back(words.back());
    for (const Redirect& redirect : command.redirects) outputs.push_back({redirect.target, ""});
    if (program == "curl" || program == "wget" || (program == "git" && command.has("clone"))) {
      const std::string named = command.value_of(program == "curl" ? "-o" : "-O");
      const std::string last = words.empty() ? "" : words.back().text;
      const bool is_remote = last.find("://") != std::string::npos;
      outputs.push_back({!named.empty() ? named
                         : is_remote    ? replace_all(last.substr(last.rfind('/') + 1), ".git", "")
                                        : last,
                         ""});
    }
    for (const Word& word : outputs) {
      if (const auto path = path_of(word, directory_); path && *path != directory_) here_.add(*path);
    }
  }

  Subject& subject_;
  const Line& line_;
  const plan::Run& run_;
  const Earlier& earlier_;
  Earlier here_;
  RootPath directory_;
  Severity severity_;
  bool is_only_tidying_;
  bool told_removal_ = false;
};

void check_copy(Subject& subject, const Stage& stage, const Line& line, const plan::Copy& copy,
                Earlier& earlier) {
  std::erase_if(earlier.empty, [&](const RootPath& one) {
    return one.contains(copy.destination) || copy.destination.contains(one);
  });
  for (const plan::Input& input : copy.inputs) {
    const auto* path = std::get_if<plan::PathInput>(&input);
    const std::string name = path == nullptr ? "" : RootPath(path->pattern).name();
    const bool is_one_file = copy.into_directory && matches<R"(^[^*?]+\.\w+$)">(name);
    earlier.add(is_one_file ? copy.destination / name : copy.destination);
    const bool is_an_export = stage.planned->base.kind == plan::Source::Kind::Scratch;
    if (stage.ships && !is_an_export && matches<R"(\.(whl|deb|rpm)$)">(name))
      subject.add(line, name, "ShippedPackageFile", Severity::Warning,
                  quote(name) + " stays in the image, beside what is installed from it",
                  "install it from RUN --mount=type=bind");
    if (name.starts_with("lib") && path->pattern.find("build/lib") != std::string::npos &&
        copy.destination.name().ends_with("-packages"))
      subject.add(line, name, "MissingMetadata", Severity::Warning,
                  "this tree has no .dist-info, so pip does not know of it and may install over it",
                  "build a wheel, and install that");
  }
}

}  // namespace

void check_waste(Subject& subject) {
  std::vector<Earlier> ends;
  for (const Stage& stage : subject.stages) {
    Earlier earlier = stage.parent ? ends[*stage.parent] : Earlier();
    for (const Line& line : stage.lines) {
      if (const auto* copy = line.planned<plan::Copy>()) check_copy(subject, stage, line, *copy, earlier);
      if (const auto* directory = line.planned<plan::MakeDirectory>();
          directory != nullptr && !earlier.overlaps(directory->path))
        earlier.empty.insert(directory->path);
      if (const auto* run = line.planned<plan::Run>()) {
        Earlier added = StepWaste(subject, stage, line, *run, earlier).check();
        const bool only_makes_directories = std::ranges::all_of(
            line.commands, [](const Command& one) { return one.program() == "mkdir" || only_tidies(one); });
        if (!only_makes_directories) earlier.empty.clear();
        for (const RootPath& path : added.paths) {
          if (only_makes_directories) earlier.empty.insert(path);
          earlier.add(path);
        }
        earlier.packages.merge(added.packages);
      }
    }
    ends.push_back(stage.has_children ? std::move(earlier) : Earlier());
  }
}

}  // namespace slipway::check
