#include "plan/stage_builder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "base/url_masking.hpp"
#include "plan/values.hpp"

namespace slipway::plan {
namespace {

constexpr size_t kBytesPerPort = 256;  // in the config, the history and the lists between

bool runs_on_this_host(const image::Platform& platform) {
  const image::Platform host = image::Platform::host();
  return platform.os == host.os && (platform.architecture == host.architecture ||
                                    (platform.architecture == "386" && host.architecture == "amd64"));
}

// A RUN that is one heredoc is told by the first line of that.
std::string title_of(const dockerfile::Instruction& instruction) {
  std::string text = instruction.written.text;
  const auto* run = std::get_if<dockerfile::Run>(&instruction.action);
  if (run != nullptr && run->only_heredoc) {
    const auto [first, rest] = cut(trim(run->heredocs.front().content), '\n');
    text += fmt::format(" ({}{})", first, rest ? " ..." : "");
  }
  std::vector<std::string> words = split(replace_all(text, "\t", " "), ' ');
  std::erase(words, "");
  words.front() = instruction.written.keyword;
  return mask_credentials(join(words, " "), Masking::PasswordOnly);
}

std::string describe(const std::string& keyword, const std::vector<dockerfile::Pair>& pairs) {
  std::string text = keyword;
  for (const auto& pair : pairs) text += fmt::format(" {}={}", pair.key, pair.value);
  return text;
}

}  // namespace

StageBuilder::StageBuilder(Stage& stage, Scope& scope, const image::Platform& platform,
                           const SourceFinder& find_source)
    : stage_(stage), config_(stage.config), scope_(scope), platform_(platform), find_source_(find_source) {
  if (!get_variable(config_.env, "PATH")) set_variable(config_.env, "PATH", image::kDefaultPath);
  // In a child stage, this puts each ENV back over an ARG of the same name in the parent.
  for (size_t i = 0; i < config_.env.size(); ++i) {
    const auto [name, value] = cut(config_.env[i], '=');
    env_positions_.emplace(name, i);
    scope_.inherit(name, value.value_or(""));
  }
}

void StageBuilder::add(const dockerfile::Instruction& instruction, Author author) {
  instruction_ = &instruction;
  author_ = author;
  try {
    scope_.within(instruction.written,
                  [&] { std::visit([&](const auto& action) { apply(action); }, instruction.action); });
  } catch (Error& error) {
    if (author == Author::Trigger) error.prefix("in the ONBUILD trigger " + quote(title_of(instruction)));
    throw;
  }
}

void StageBuilder::record(std::string created_by) {
  scope_.planning().budget.spend(sizeof(image::HistoryEntry) + created_by.size());
  config_.history.push_back(
      {.created_by = std::move(created_by), .comment = "buildkit.dockerfile.v0", .empty_layer = true});
}

void StageBuilder::add_step(decltype(Step::action) action, std::string created_by) {
  const Place& place = instruction_->written.place;
  scope_.planning().budget.spend(sizeof(Step) + place.text.size() + config_.working_dir.size() +
                                 config_.user.size());
  const std::string title = (author_ == Author::Trigger ? "ONBUILD " : "") + title_of(*instruction_);
  stage_.steps.push_back({std::move(action), place, title, config_.history.size()});
  record(std::move(created_by));
  config_.history.back().empty_layer = false;
}

void StageBuilder::require_native_platform() {
  if (runs_on_this_host(platform_)) return;
  const std::string cause =
      fmt::format("the stage {} has --platform {}, whose programs cannot RUN on this {} machine",
                  quote(stage_.name), platform_.str(), image::Platform::host().str());
  const std::string remedy =
      "Slipway does not emulate: build on such a machine, or cross-compile in a stage with FROM "
      "--platform=$BUILDPLATFORM";
  if (scope_.planning().purpose == Purpose::Build) throw Error(Fault::Input, cause).remedy(remedy);
  if (scope_.planning().findings.wants("ForeignPlatform", stage_.name))
    scope_.warn("ForeignPlatform", cause, remedy);
}

void StageBuilder::apply(const dockerfile::Run& run) {
  require_native_platform();
  Planned<Run> planned = plan_run(run, here());
  add_step(std::move(planned.action), std::move(planned.created_by));
}

void StageBuilder::apply(const dockerfile::Copy& copy) {
  Planned<Copy> planned = plan_copy(copy, here());
  add_step(std::move(planned.action), std::move(planned.created_by));
}

void StageBuilder::apply(const dockerfile::Workdir& workdir) {
  const std::string text = scope_.word(workdir.path);
  const RootPath path = RootPath(config_.working_dir).resolve(text);
  // BuildKit cleans only a relative path.
  if (!text.empty() || config_.working_dir.empty())
    config_.working_dir = text.starts_with('/') ? text : path.str();
  std::string created_by = "WORKDIR " + config_.working_dir;
  if (path.is_root()) return record(std::move(created_by));
  add_step(MakeDirectory{path, config_.user}, std::move(created_by));
}

// All the pairs of one instruction see the variables as they were before it.
std::vector<dockerfile::Pair> StageBuilder::expanded(const std::vector<dockerfile::Pair>& pairs) {
  std::vector<dockerfile::Pair> result;
  result.reserve(pairs.size());
  for (const auto& pair : pairs) result.push_back({scope_.word(pair.key), scope_.word(pair.value)});
  return result;
}

void StageBuilder::set_env(const std::string& name, const std::string& value) {
  if (name.empty())
    throw Error(Fault::Input, "the name of a variable expands to nothing").remedy("write ENV name=value");
  scope_.set(name, value);
  const auto [found, is_new] = env_positions_.emplace(name, config_.env.size());
  if (is_new) config_.env.emplace_back();
  config_.env[found->second] = name + '=' + value;
}

void StageBuilder::apply(const dockerfile::Env& env) {
  const std::vector<dockerfile::Pair> pairs = expanded(env.pairs);
  for (const auto& pair : pairs) set_env(pair.key, pair.value);
  record(describe("ENV", pairs));
}

void StageBuilder::apply(const dockerfile::Label& label) {
  const std::vector<dockerfile::Pair> pairs = expanded(label.pairs);
  for (const auto& pair : pairs) config_.labels[pair.key] = pair.value;
  record(describe("LABEL", pairs));
}

void StageBuilder::apply(const dockerfile::Arg& arg) {
  std::string created_by = "ARG";
  for (const auto& declaration : arg.declarations) {
    created_by += ' ' + declaration.name;
    if (const auto value = scope_.declare(declaration)) created_by += '=' + *value;
  }
  record(std::move(created_by));
}

void StageBuilder::apply(const dockerfile::Cmd& cmd) {
  config_.cmd = command_line(cmd.command, config_);
  config_.args_escaped = true;
  has_own_cmd_ = true;
  record("CMD " + history_form(config_.cmd));
}

void StageBuilder::apply(const dockerfile::Entrypoint& entrypoint) {
  config_.entrypoint = command_line(entrypoint.command, config_);
  if (!has_own_cmd_) config_.cmd.clear();
  record("ENTRYPOINT " + history_form(config_.entrypoint));
}

void StageBuilder::apply(const dockerfile::Healthcheck& check) {
  const image::Healthcheck planned{check.test,         check.interval,       check.timeout,
                                   check.start_period, check.start_interval, check.retries};
  config_.healthcheck = planned;
  record("HEALTHCHECK " + history_form(planned));
}

void StageBuilder::apply(const dockerfile::Expose& expose) {
  std::vector<std::string> written = expose.ports;
  std::ranges::sort(written);
  std::vector<std::string> all;
  for (const std::string& text : written) {
    for (const std::string& word : scope_.words(text)) {
      const std::vector<std::string> ports = parse_ports(word);
      scope_.planning().budget.spend(ports.size() * kBytesPerPort);
      all.insert(all.end(), ports.begin(), ports.end());
    }
  }
  config_.exposed_ports.insert(all.begin(), all.end());
  record("EXPOSE [" + join(all, " ") + "]");
}

void StageBuilder::apply(const dockerfile::Volume& volume) {
  std::vector<std::string> paths;
  for (const std::string& text : volume.paths) {
    paths.push_back(scope_.word(text));
    if (paths.back().empty()) {
      throw here()
          .error("the volume " + quote(text) + " expands to nothing", text)
          .remedy("give the variable a value");
    }
  }
  config_.volumes.insert(paths.begin(), paths.end());
  record("VOLUME [" + join(paths, " ") + "]");
}

void StageBuilder::apply(const dockerfile::Shell& shell) {
  config_.shell = shell.args;
  record("SHELL [" + join(shell.args, " ") + "]");
}

void StageBuilder::apply(const dockerfile::User& user) {
  config_.user = scope_.word(user.name);
  record("USER " + config_.user);
}

void StageBuilder::apply(const dockerfile::StopSignal& stop) {
  config_.stop_signal = scope_.word(stop.signal);
  require_signal(config_.stop_signal);
  record("STOPSIGNAL " + config_.stop_signal);
}

void StageBuilder::apply(const dockerfile::Maintainer& maintainer) {
  config_.author = maintainer.name;
  record("MAINTAINER " + maintainer.name);
}

void StageBuilder::apply(const dockerfile::Onbuild& onbuild) { config_.on_build.push_back(onbuild.trigger); }

}  // namespace slipway::plan
