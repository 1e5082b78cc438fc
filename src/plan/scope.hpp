#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dockerfile/expand.hpp"
#include "plan/findings.hpp"
#include "plan/planner.hpp"

namespace slipway::plan {

enum class Purpose { Build, Check };

// What all the stages of one plan share.
struct Planning {
  const dockerfile::Dockerfile& file;
  const Options& options;
  Purpose purpose;
  Findings findings;
  std::vector<std::string> proxies;
  dockerfile::Budget budget;
};

// The variables above the first FROM, or those of a stage, and the expansion of words with them.
//
// A check has no base images and few arguments, so an instruction that reads an unset or empty variable works
// with a guess. So does one that reads what such an instruction set. Their faults are only warnings.
class Scope : private dockerfile::Variables {
 public:
  // The global scope, with the predefined arguments.
  explicit Scope(Planning& planning);
  // The scope of a stage that has no parent stage. A child copies its parent's.
  Scope(Planning& planning, const Scope& globals) : planning_(&planning), globals_(&globals) {}

  // Calls `work` for one instruction. Expansions and warnings happen only inside it.
  void within(const dockerfile::Written& written, const std::function<void()>& work);

  std::string word(std::string_view text);
  std::vector<std::string> words(std::string_view text);
  std::string document(std::string_view text);
  bool guessed() const { return guessed_; }
  // The instruction is about to use the working directory, which an unknown base may have set.
  void use_base() { guessed_ = guessed_ || open_; }

  void set(const std::string& name, std::string value);
  // A variable of the base's config.
  void inherit(const std::string& name, std::string value);
  // One name of an ARG. Returns the value that it gets, if any.
  std::optional<std::string> declare(const dockerfile::Arg::Declaration& declaration);
  // The base image is not known, and may set any variable.
  void open() { open_ = true; }

  // Warns of the global arguments that a shell would find unset in `script`. Returns all the arguments
  // that it reads and that have no value.
  std::vector<std::string> check_script(std::string_view script);
  // `word` is where in the instruction the warning points.
  void warn(const std::string& rule, std::string message, std::string remedy, std::string_view word = {});

  // "NAME=value" for each variable, the one set last at the end.
  std::vector<std::string> environment() const;
  // "NAME=value" for each ARG, set or not, in the order of declaration.
  std::vector<std::string> arguments() const;
  bool knows(const std::string& name) const { return variables_.contains(name); }
  // About the bytes that a copy takes.
  size_t weight() const;
  Planning& planning() const { return *planning_; }

 private:
  struct Variable {
    std::optional<std::string> value;
    size_t set_at = 0;
    size_t declared_at = 0;  // 0 if no ARG declares it
    bool guessed = false;
  };

  const std::string* find(const std::string& name, dockerfile::Use use) override;
  void expand(std::string_view text, const std::function<void(const dockerfile::Expander&)>& work);
  void report_unknown(const std::string& name, dockerfile::Use use);
  void report_global(const std::string& rule, const std::string& name);

  Planning* planning_;
  const Scope* globals_ = nullptr;
  std::map<std::string, Variable> variables_;
  size_t clock_ = 0;
  bool open_ = false;

  const dockerfile::Written* written_ = nullptr;
  bool guessed_ = false;
};

}  // namespace slipway::plan
