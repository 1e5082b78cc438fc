// Where arguments are declared, and where they are used.

#include "plan/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "check/pattern.hpp"
#include "check/subject.hpp"

namespace slipway::check {
namespace {

std::vector<std::string> names_read(const Line& line) {
  return all_matches<R"(\$\{?([A-Za-z_]\w*))">(line.text);
}

// Names that the builder reads, or that programs read from their environment.
bool is_read_unseen(const std::string& name) {
  return plan::is_builder_argument(name) || plan::is_proxy_argument(name) ||
         matches<
             "^(DEBIAN|DEBCONF|PIP|UV|CONDA|CARGO|CMAKE|TORCH|CUDA|NVCC|HIP|S?CCACHE|SETUPTOOLS|BUILDKIT|USE|"
             "LC)_|"
             "(FLAGS|JOBS|_ARCHS?|PATH)$|^(CC|CXX|TZ|LANG|SOURCE_DATE_EPOCH)$">(name);
}

void check_global_use(Subject& subject) {
  std::set<std::string> used;
  for (const Line* line : subject.all_lines()) {
    for (const std::string& name : names_read(*line)) used.insert(name);
  }
  for (const Stage& stage : subject.stages) {
    for (const Line& line : stage.lines) {
      for (const dockerfile::Pair& pair : line.variables()) used.insert(pair.key);
    }
  }
  for (const Line& line : subject.globals) {
    for (const dockerfile::Pair& pair : line.variables()) {
      if (!used.contains(pair.key) && !plan::is_builder_argument(pair.key) &&
          !pair.key.starts_with("BUILDKIT_"))
        subject.add(line, pair.key, "UnusedArg", Severity::Warning,
                    "no FROM reads " + pair.key + " and no stage declares it, so it has no effect",
                    "remove it, or add \"ARG " + pair.key + "\" to the stage that needs it");
    }
  }
}

// What comes after a line, in its stage and in those built on it.
struct Later {
  std::set<std::string> words;
  bool has_run_id = false;
};

void check_declaration(Subject& subject, const Line& line, const std::string& name, const Later& later) {
  if (!later.words.contains(name) && !later.has_run_id && !name.starts_with("BUILDKIT_") &&
      !plan::is_builder_argument(name)) {
    subject.add(line, name, "UnusedArg", Severity::Warning, "nothing after it in this stage uses " + name,
                "remove it; for FROM to read it, it must stand above the first FROM");
  } else if (!later.words.contains(name) && !is_read_unseen(name)) {
    subject.add(line, name, "UnusedArg", Severity::Note,
                "no later instruction names " + name + ", yet a new value reruns them",
                "remove it, unless a program reads it from its environment");
  }
}

void check_stage_use(Subject& subject) {
  std::vector<Later> after(subject.stages.size());
  for (size_t i = subject.stages.size(); i-- > 0;) {
    const Stage& stage = subject.stages[i];
    Later later = std::move(after[i]);
    for (auto line = stage.lines.rbegin(); line != stage.lines.rend(); ++line) {
      const bool is_arg = line->as<dockerfile::Arg>() != nullptr;
      // A script in any language may read a variable, so in a RUN any mention counts.
      for (const std::string& word : is_arg ? names_read(*line) : all_matches<R"((\w+))">(line->text))
        later.words.insert(word);
      later.has_run_id |=
          line->as<dockerfile::Run>() != nullptr || line->as<dockerfile::Onbuild>() != nullptr;
      for (const dockerfile::Pair& pair : is_arg ? line->variables() : std::vector<dockerfile::Pair>())
        check_declaration(subject, *line, pair.key, later);
    }
    if (!stage.parent) continue;
    Later& above = after[*stage.parent];
    if (above.words.size() < later.words.size()) std::swap(above.words, later.words);
    above.words.merge(later.words);
    above.has_run_id |= later.has_run_id;
  }
}

void check_early_dates(Subject& subject, const Stage& stage) {
  const Line* last_run = nullptr;
  for (auto line = stage.lines.rbegin(); line != stage.lines.rend(); ++line) {
    if (line->as<dockerfile::Run>() != nullptr && last_run == nullptr) last_run = &*line;
    if (last_run == nullptr || line->as<dockerfile::Arg>() == nullptr) continue;
    for (const dockerfile::Pair& pair : line->variables()) {
      if (matches<"^(BUILD_(DATE|TIME|TIMESTAMP|NUMBER|ID)|VCS_REF)$">(pair.key) &&
          last_run->text.find(pair.key) == std::string::npos)
        subject.add(*line, pair.key, "EarlyVolatileArg", Severity::Warning,
                    pair.key + " differs in each build, so no RUN after it is ever cached",
                    "declare it after the last RUN");
    }
  }
}

class Scopes {
 public:
  explicit Scopes(Subject& subject) : subject_(subject) {
    for (const Line& line : subject.globals) {
      for (const dockerfile::Pair& pair : line.variables()) {
        global_names_.insert(pair.key);
        if (pair.has_equals) global_.insert_or_assign(pair.key, Default{&line, pair.value});
      }
    }
    for (const Stage& stage : subject.stages) {
      for (const Line& line : stage.lines) {
        if (line.as<dockerfile::Arg>() == nullptr) continue;
        for (const dockerfile::Pair& pair : line.variables()) declared_.emplace(pair.key, &line);
      }
    }
  }

  void check() {
    std::vector<Known> ends;
    for (const Stage& stage : subject_.stages) {
      Known known = stage.parent ? ends[*stage.parent] : Known();
      for (const Line& line : stage.lines) {
        check_reads(line, known);
        for (const dockerfile::Pair& pair : line.variables()) declare(line, pair, known);
      }
      ends.push_back(std::move(known));
    }
  }

 private:
  struct Default {
    const Line* line = nullptr;
    std::string value;
  };
  using Known = std::map<std::string, Default>;

  // The planner reports global arguments.
  void check_reads(const Line& line, const Known& known) {
    if (matches<"^(CMD|ENTRYPOINT|HEALTHCHECK|ONBUILD)$">(line.written->keyword)) return;
    std::set<std::string> assigned;
    for (const std::string& name : all_matches<R"((\w+)=)">(line.text)) assigned.insert(name);
    for (const std::string& name : all_matches<R"(\b(?:for|read) (\w+))">(line.text)) assigned.insert(name);
    for (const std::string& name : names_read(line)) {
      if (known.contains(name) || !declared_.contains(name) || global_names_.contains(name) ||
          (line.as<dockerfile::Run>() != nullptr && assigned.contains(name)) || declared_.at(name) == &line ||
          plan::is_proxy_argument(name) || matches<"^(PATH|HOME|USER|CUDA_VERSION|LD_LIBRARY_PATH)$">(name))
        continue;
      subject_.add(line, name, "ArgOutOfScope", Severity::Warning,
                   fmt::format("{} has no value here: the ARG of line {} does not reach this instruction",
                               name, declared_.at(name)->written->place.line),
                   "declare it above the first FROM, and again in each stage before its use");
    }
  }

  void declare(const Line& line, const dockerfile::Pair& pair, Known& known) {
    Default& own = known[pair.key];
    if (line.as<dockerfile::Arg>() == nullptr || !pair.has_equals ||
        pair.value.find('$') != std::string::npos)
      return;
    const Default earlier = own.line == nullptr && global_.contains(pair.key) ? global_.at(pair.key) : own;
    own = {&line, pair.value};
    if (earlier.line != nullptr)
      subject_.add(line, pair.key, "RepeatedDefault",
                   earlier.value == pair.value ? Severity::Note : Severity::Warning,
                   fmt::format("{} has {} default at line {}", pair.key,
                               earlier.value == pair.value ? "a second copy of this" : "another",
                               earlier.line->written->place.line),
                   "give one default above the first FROM, and write \"ARG " + pair.key + "\" here");
  }

  Subject& subject_;
  Known global_;
  std::set<std::string> global_names_;
  std::map<std::string, const Line*> declared_;
};

}  // namespace

void check_arguments(Subject& subject) {
  check_global_use(subject);
  check_stage_use(subject);
  for (const Stage& stage : subject.stages) check_early_dates(subject, stage);
  Scopes(subject).check();
}

}  // namespace slipway::check
