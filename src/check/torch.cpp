// Follows torch, and what is compiled against it, from stage to stage.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "check/pattern.hpp"
#include "check/subject.hpp"

namespace slipway::check {
namespace {

struct Torch {
  std::string version;  // if it is exact
  std::string flavour;  // such as cu124 or rocm6.2; from its version, or from its index's address
  std::string stage;    // that compiled it, if one did
  const Line* line = nullptr;

  std::string str() const {
    const std::string name = !stage.empty()    ? "the torch that the stage " + quote(stage) + " compiles"
                             : version.empty() ? "whichever torch is newest"
                                               : "torch " + printable(version);
    return fmt::format("{}{} (line {})", name, flavour.empty() ? "" : " for " + printable(flavour),
                       line->written->place.line);
  }
  bool differs_from(const Torch& other) const {
    const auto release = [](std::string text) {
      return RE2::Replace(&text, compiled<R"((\.0)+$)">(), ""), text;
    };
    const bool is_vague = (version + other.version).find('$') != std::string::npos;
    return stage != other.stage || (!is_vague && release(version) != release(other.version)) ||
           (!flavour.empty() && !other.flavour.empty() && flavour != other.flavour);
  }
};

// What a stage holds.
struct Holdings {
  std::optional<Torch> installed;
  std::optional<Torch> wheel;          // a torch that was compiled here, or brought here
  std::map<const Line*, Torch> built;  // each step that compiled something, with the torch that it saw
  const Line* requirements = nullptr;  // a file of them that was installed before any torch
  bool has_torch_source = false;
  bool has_new_wheel = false;  // the next wheels that are installed are taken to include `wheel`
};

std::string flavour_in(const std::string& text) {
  return first_match<R"([/+](cu\d+|rocm[\d.]*\d|cpu)\b)">(text);
}

std::string extra_index_of(const Command& command, const Line& line) {
  const auto* run = line.planned<plan::Run>();
  return command.value_of("--extra-index-url") +
         (run == nullptr ? ""
                         : get_variable(run->env, command.program() == "uv" ? "UV_EXTRA_INDEX_URL"
                                                                            : "PIP_EXTRA_INDEX_URL")
                               .value_or(""));
}

std::optional<Torch> torch_named_by(const Command& command, const Line& line) {
  for (const Word& word : command.operands()) {
    if (!matches<R"((?i)^(py)?torch(\[\w+\])?($|[ =<>~!]))">(word.text)) continue;
    const std::string index =
        command.value_of("--index-url") + " " + command.value_of("-i") + " " + extra_index_of(command, line);
    return Torch{first_match<R"(^[\w\[\] ]+==? ?([^+,;]+))">(word.text), flavour_in(word.text + " " + index),
                 "", &line};
  }
  return std::nullopt;
}

bool compiles(const Command& command) {
  return (command.has("setup.py") && !command.has("clean")) ||
         (command.program() == "pip" && command.has("wheel") && !command.has("install")) ||
         command.program() == "build" || (command.program() == "uv" && command.has("build")) ||
         (command.installs_python_packages() && command.has("--no-build-isolation"));
}

class TorchTracker {
 public:
  explicit TorchTracker(Subject& subject) : subject_(subject) {}

  void check(const Stage& stage) {
    now_ = stage.parent ? ends_[*stage.parent] : Holdings();
    const std::string version =
        first_match<R"(pytorch(?:/pytorch:|.*_(?:release_)?)(\d+\.\d+\.\d+))">(stage.planned->base.name);
    if (!version.empty()) now_.installed = Torch{version, "", "", &stage.from};
    for (const Line& line : stage.lines) {
      if (line.step == nullptr) continue;
      for (const plan::Source& source : plan::sources_of(*line.step)) {
        if (source.kind == plan::Source::Kind::Stage) take_from(ends_[source.stage], line);
      }
      for (const Command& command : line.commands) run(command, line, stage);
    }
    for (const auto& [line, torch] : now_.built) {
      if (!stage.has_children && now_.installed && torch.differs_from(*now_.installed))
        subject_.add(
            *line, "", "TorchMismatch", Severity::Warning,
            fmt::format("this is compiled against {}, but runs with {}", torch.str(), now_.installed->str()),
            "install one pinned torch in a stage that both are built on");
    }
    ends_.push_back(std::move(now_));
  }

 private:
  void take_from(const Holdings& source, const Line& line) {
    constexpr size_t kMostFollowed = 200;
    if (now_.built.size() < kMostFollowed) now_.built.insert(source.built.begin(), source.built.end());
    if (source.wheel) now_.wheel = source.wheel, now_.has_new_wheel = true;
    const auto* copy = line.planned<plan::Copy>();
    if (copy != nullptr && source.installed && !now_.installed &&
        matches<"(-packages|venv|conda|/usr/local)$">(copy->destination.str()))
      now_.installed = source.installed;
  }

  void run(const Command& command, const Line& line, const Stage& stage) {
    const auto any_word = [&](bool (*test)(std::string_view)) {
      return std::ranges::any_of(command.words, [&](const Word& word) { return test(word.text); });
    };
    if (command.program() == "git" && command.has("clone"))
      now_.has_torch_source = any_word(matches<R"(/pytorch(\.git)?/?$)">);
    const bool makes_environment = command.program() == "venv" || command.program() == "virtualenv" ||
                                   command.has("venv") ||
                                   (command.installs_python_packages() && command.has("create"));
    if (makes_environment && !command.has("--system-site-packages")) now_.installed.reset();
    if (command.installs_python_packages()) {
      if (!now_.installed && !now_.has_torch_source && command.has("-r")) now_.requirements = &line;
      if (const auto named = torch_named_by(command, line)) install(*named, command);
      if (now_.wheel && any_word(matches<R"(\.whl$)">) && std::exchange(now_.has_new_wheel, false)) {
        now_.wheel->line = &line;
        install(*now_.wheel, command);
      }
    }
    if (!compiles(command)) return;
    if (std::exchange(now_.has_torch_source, false)) {
      now_.wheel = Torch{"", "", stage.planned->name, &line};
      now_.has_new_wheel = true;
      if (command.has("install") || command.has("develop")) now_.installed = now_.wheel;
    } else if (now_.installed) {
      now_.built.emplace(&line, *now_.installed);
    }
  }

  void install(const Torch& torch, const Command& command) {
    const bool forces = command.has("-U") || command.has("--upgrade") || command.has("--force-reinstall");
    // Any torch meets a requirement that has no version.
    if (now_.installed && torch.stage.empty() && torch.version.empty() && !forces) return;
    // Two in one step are most likely the branches of a choice.
    if (now_.installed && now_.installed->line != torch.line && now_.installed->differs_from(torch))
      subject_.add(*torch.line, "install", "TorchInstalledTwice", Severity::Warning,
                   "this replaces " + now_.installed->str() + ", which still ships in its layer",
                   "install the torch that you want first, and no other");
    if (!now_.installed && now_.requirements != nullptr && !torch.stage.empty())
      subject_.add(*now_.requirements, "-r ", "TorchInstalledTwice", Severity::Note,
                   "if these requirements bring a public torch, it ships under " + torch.str(),
                   "install your torch first");
    if (!extra_index_of(command, *torch.line).empty() && torch.stage.empty() && !torch.flavour.empty() &&
        !matches<R"(torch==[^\s+]+\+)">(torch.line->text))
      subject_.add(*torch.line, "--extra-index-url", "TorchFromAnyIndex", Severity::Warning,
                   "with two indexes, torch may come from the one that does not have it for " +
                       printable(torch.flavour),
                   "install torch by itself with --index-url alone, or pin torch==VERSION+" +
                       printable(torch.flavour));
    now_.installed = torch;
  }

  Subject& subject_;
  std::vector<Holdings> ends_;
  Holdings now_;
};

}  // namespace

void check_torch(Subject& subject) {
  TorchTracker tracker(subject);
  for (const Stage& stage : subject.stages) tracker.check(stage);
}

}  // namespace slipway::check
