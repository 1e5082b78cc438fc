#pragma once

// Writes the text of a Dockerfile that is generated ("rendered") from a stack, the TOML description of an
// image. Also records which part of the stack each instruction comes from.

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "stack/stack.hpp"

namespace slipway::stack {

// The origin of an instruction in a rendered Dockerfile.
// Progress and errors show the origin, since the user has never seen the instruction.
struct InstructionOrigin {
  SourceLocation place;      // in the stack file or in a recipe
  std::string title;         // shown to the user; if empty, the instruction's own text is shown
  std::string id;            // becomes plan::Step::id; if empty, the title is used
  bool is_internal = false;  // of a FROM; becomes plan::Stage::is_internal
};

struct Rendered {
  std::string dockerfile;
  // The key is a line number. An origin applies from that line up to the line of the next origin.
  std::map<int, InstructionOrigin> origins;
  // The source of each named build context. A relative path starts at the stack's directory.
  Variables contexts;
  // The names of the images that have a stage test-NAME.
  std::set<std::string> tested;
  // The name of the preflight stage of each target that has one.
  Variables preflights;
  // For each image with a compiled component, the stage of its preflight that has the image's packages.
  Variables packages_stages;
};

struct StageHeader {
  std::string name;
  std::string from;
  std::string comment;
  bool is_internal = false;  // see plan::Stage::is_internal
};

struct StepName {
  // Identifies a RUN step within its stage, from one build to the next. --resume finds a failed step's files
  // by the id, and recorded times are stored under the id. So an id must stay when a title is reworded.
  std::string id;
  std::string title;
};

struct RunStep {
  StepName name;
  Strings command;
  // The values of --mount flags. They are not escaped, so they must hold no free text from the user.
  Strings mounts;
  std::string input;  // the command's standard input
  bool offline = false;
};

// Unless a function says otherwise, it escapes its arguments, so that a builder takes them literally.
// A parameter `flags` has options such as "--chmod=644", which are not escaped.
class DockerfileWriter {
 public:
  // Sets the source location in the stack that the following instructions come from.
  void set_place(const SourceLocation& place) { place_ = place; }
  const SourceLocation& place() const { return place_; }

  void comment(const std::string& text);
  // Writes a comment that only Slipway interprets, and that applies to the next instruction.
  void hint(const std::string& text);
  void begin_stage(const StageHeader& header);
  // Writes `text` without any escaping.
  void instruction(const std::string& text, const std::string& title = {});
  // Writes the user's own Dockerfile lines, without any escaping.
  void raw_lines(const Script& lines);

  // If an earlier step of the stage has the same id, the id gets a suffix such as " #2".
  void run(const RunStep& step);

  void set_env(const Variables& variables);
  // These two keep the variable's earlier value. The separator is ":" for a list of paths, or else a space.
  void prepend_to_env(const std::string& variable, const std::string& value);
  void append_to_env(const std::string& variable, const std::string& value);
  void set_labels(const Variables& labels);
  // Writes an instruction with one argument, such as USER or WORKDIR.
  void quoted_instruction(const std::string& keyword, const std::string& argument);
  // Writes an instruction with a JSON list, such as ENTRYPOINT or CMD.
  void exec_form(const std::string& keyword, const Strings& words);

  // The paths are not escaped.
  void copy_from_stage(const std::string& stage, const std::string& source, const std::string& destination,
                       const std::string& title);
  // Copies the directory `source` over the root with --link, so that the copy does not depend on earlier
  // steps.
  void link_from_stage(const std::string& stage, const std::string& source, const std::string& title);
  // Makes the current stage need another stage, from which nothing is copied.
  void wait_for_stage(const std::string& stage);
  // Throws an input error if `destination` has a space or a tab.
  void copy_text(const std::string& text, const std::string& destination, const Strings& flags = {});
  // Writes several files into one directory, in one step. The names and the directory are not escaped.
  // Each text must end with a newline, and must not have its file's name as a line.
  void copy_texts(const Files& files, const std::string& directory, const std::string& title);
  // `path` starts at the stack's directory. A path that leaves the directory is read through a named context.
  void copy_local(const std::string& path, const std::string& destination, const Strings& flags = {});
  // A flag for copy_local() that leaves out one path, and that starts a line of its own.
  static std::string exclude_flag(const std::string& path);
  // `sha256` is empty if the download is not locked.
  void download(const std::string& url, const std::string& sha256, const std::string& destination,
                const Strings& flags = {});

  // Declares a named build context. A repeated name is ignored.
  void add_context(const std::string& name, const std::string& source);
  void note_test_stage(const std::string& image) { result_.tested.insert(image); }
  void note_packages_stage(const std::string& target, const std::string& stage) {
    result_.packages_stages[target] = stage;
  }
  void note_preflight_stage(const std::string& target, const std::string& stage) {
    result_.preflights[target] = stage;
  }
  bool has_test_stage(const std::string& image) const { return result_.tested.contains(image); }

  // Appends the result of another writer.
  void add_stages(const Rendered& stages);
  // Puts the result of another writer before the current stage, whose later steps can then use those stages.
  void insert_before_current_stage(const Rendered& stages);
  Rendered finish() &&;

 private:
  void add_lines(const std::string& text);
  void add_instruction(const std::string& text, const StepName& name);
  void add_assignments(const std::string& keyword, const Strings& assignments);

  Rendered result_;
  SourceLocation place_;
  int line_count_ = 0;
  // The numbers of bytes and of lines that come before the current stage.
  size_t bytes_before_stage_ = 0;
  int lines_before_stage_ = 0;
  std::map<std::string, int> id_counts_;  // of the current stage
};

}  // namespace slipway::stack
