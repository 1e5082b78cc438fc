#pragma once

// A Dockerfile as the rules see it: each instruction as written, beside what the planner made of it.

#include <set>

#include "base/finding.hpp"
#include "check/shell.hpp"
#include "plan/planner.hpp"

namespace slipway::check {

struct Line {
  const dockerfile::Written* written;
  const dockerfile::Action* action = nullptr;  // null for FROM
  const plan::Step* step = nullptr;            // if it makes one
  std::string text;                            // with its heredocs
  std::vector<Command> commands;               // of a RUN

  template <class Action>
  const Action* as() const {
    return action == nullptr ? nullptr : std::get_if<Action>(action);
  }
  template <class Action>
  const Action* planned() const {
    return step == nullptr ? nullptr : std::get_if<Action>(&step->action);
  }
  // What an ENV sets, or an ARG declares; `has_equals` is false for an ARG with no default.
  std::vector<dockerfile::Pair> variables() const;
  std::vector<std::string> addresses() const;  // URLs, and those of git over ssh
};

struct Stage {
  const plan::Stage* planned;
  Line from;
  std::vector<Line> lines;
  std::optional<size_t> parent;
  bool ships = false;  // its layers are the target's
  bool has_children = false;
};

class Subject {
 public:
  // `graph` has every stage of the file.
  Subject(const dockerfile::Dockerfile& file, const plan::Graph& graph, const std::string& target);

  // `word` is where in the line it points.
  void add(const Line& line, std::string_view word, std::string rule, Severity severity, std::string message,
           std::string remedy);

  // The ARGs above the first FROM, then each stage's FROM and instructions.
  std::vector<const Line*> all_lines() const;

  std::vector<Line> globals;
  std::vector<Stage> stages;
  std::set<std::string> contexts;  // names that stand for something other than an image
  std::vector<Finding> findings;

 private:
  std::set<std::string> told_;
};

// One function a file of this directory.
void check_structure(Subject& subject);
void check_variables(Subject& subject);
void check_arguments(Subject& subject);
void check_sources(Subject& subject);
void check_trust(Subject& subject);
void check_commands(Subject& subject);
void check_waste(Subject& subject);
void check_torch(Subject& subject);

}  // namespace slipway::check
