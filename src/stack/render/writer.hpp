#pragma once

#include "stack/stack.hpp"

namespace slipway::stack {

// What an instruction of a rendered Dockerfile stands for.
struct Cause {
  Place place;        // in the stack
  std::string title;  // for people; empty for a raw line
  std::string id;     // becomes plan::Step::id; if empty, the title serves
};

struct Rendered {
  std::string dockerfile;
  std::map<int, Cause> causes;   // by the line at which each begins to count
  Variables contexts;            // named contexts; their paths start at the stack's directory
  std::set<std::string> tested;  // images that have a stage test-NAME
};

struct RunStep {
  std::string title;
  Words mounts;  // each as it follows "--mount="; no user's text may be in one
  Words command;
  std::string input;
  bool offline = false;
};

// Writes instructions so that whatever text is given stays text.
class DockerfileWriter {
 public:
  // What follows is for this place of the stack.
  void about(const Place& place) { place_ = place; }
  void comment(const std::string& text);
  void hint(const std::string& text) { add("# slipway: " + text); }
  void stage(const std::string& from, const std::string& name, const std::string& purpose);
  // Text of ours, which is not escaped.
  void instruction(const std::string& text, const std::string& title = {});
  // The user's own lines.
  void raw(const Script& lines);

  void run(const RunStep& step);
  // `keyword` is ENV or LABEL.
  void set(const std::string& keyword, const Variables& values);
  void extend(const std::string& variable, const std::string& before, const std::string& after);
  void exec_form(const std::string& keyword, const Words& words);
  // `flags` end in a blank, if there are any.
  void copy_text(const std::string& text, const std::string& to, const std::string& flags = {});
  // From the stack's directory, or through a named context if `path` leads out of it.
  void copy_local(const std::string& path, const std::string& to, const std::string& flags = {});
  void download(const std::string& url, const std::string& sha256, const std::string& to,
                const std::string& flags = {});
  void name_context(const std::string& name, const std::string& source);

  Rendered& result() { return result_; }

 private:
  void add(const std::string& text);

  Rendered result_;
  Place place_;
  int lines_ = 0;
};

// One word of a Dockerfile, in double quotes.
std::string quoted_word(std::string_view text);

}  // namespace slipway::stack
