#pragma once

// One struct for each kind of Dockerfile instruction.
//
// The strings are as the user wrote them, with their quotes, escapes and $VARIABLES.
// The planner (src/plan) expands the strings later, because only the planner knows the variables' values.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace slipway::dockerfile {

// A here-document: the lines between "<<NAME" and a line that holds only NAME.
struct Heredoc {
  std::string name;
  std::string content;      // includes the final newline and any leading tabs
  bool expand = true;       // whether variables are expanded; false if any part of the name was quoted
  bool strip_tabs = false;  // true for <<-NAME
  int line = 0;             // the number of the content's first line

  // The content without the leading tabs that <<- removes.
  std::string body() const;
};

// The command of a RUN, CMD or ENTRYPOINT.
struct Command {
  // In the JSON form, the items of the array. In the shell form, a single string for the shell.
  std::vector<std::string> args;
  bool is_shell_form = false;
};

struct From {
  std::string base;
  std::string name;  // the name after AS, in lower case; empty if there is no AS
  std::string platform;
};

// One "key" or "key=value" in the comma-separated value of a --mount flag.
struct MountField {
  std::string key;  // in lower case
  std::optional<std::string> value;
};
using MountFields = std::vector<MountField>;

struct Run {
  Command command;
  std::vector<Heredoc> heredocs;
  bool is_lone_heredoc = false;  // true for "RUN <<EOF", and false for "RUN cat <<EOF"
  std::vector<MountFields> mounts;
  std::string network;   // empty, "default", "none" or "host"
  std::string security;  // empty, "sandbox" or "insecure"
  std::vector<std::string> devices;
};

// COPY or ADD.
struct Copy {
  bool is_add = false;
  std::vector<std::string> sources;  // without the heredocs
  std::vector<Heredoc> heredocs;
  std::string destination;

  // The flags. A string is empty, and an optional is unset, if the flag is absent.
  std::string from;
  std::string chown;
  std::string chmod;
  std::string checksum;
  std::vector<std::string> excludes;
  bool link = false;
  bool parents = false;
  std::optional<bool> keep_git_dir;
  std::optional<bool> unpack;
};

// One assignment of an ENV or a LABEL.
struct KeyValue {
  std::string key;
  std::string value;
  bool has_equals = true;  // false for the legacy form "ENV key value"
};

struct Env {
  std::vector<KeyValue> pairs;
};

struct Label {
  std::vector<KeyValue> pairs;
};

struct Arg {
  struct Declaration {
    std::string name;
    std::optional<std::string> default_value;
  };
  std::vector<Declaration> declarations;
};

struct Cmd {
  Command command;
};

struct Entrypoint {
  Command command;
};

struct Healthcheck {
  std::vector<std::string> test;  // starts with "NONE", "CMD" or "CMD-SHELL"

  // The durations are in nanoseconds. Zero means that the flag is absent.
  int64_t interval = 0;
  int64_t timeout = 0;
  int64_t start_period = 0;
  int64_t start_interval = 0;
  int retries = 0;
};

struct Expose {
  std::vector<std::string> ports;
};

struct Volume {
  std::vector<std::string> paths;
};

struct Shell {
  std::vector<std::string> args;
};

struct Workdir {
  std::string path;
};

struct User {
  std::string name;
};

struct StopSignal {
  std::string signal;
};

struct Maintainer {
  std::string name;
};

struct Onbuild {
  std::string trigger;  // the instruction and its heredocs, as an image's config stores them
};

// Any instruction except FROM, which starts a stage.
using Action = std::variant<Run, Copy, Env, Label, Arg, Cmd, Entrypoint, Healthcheck, Expose, Volume, Shell,
                            Workdir, User, StopSignal, Maintainer, Onbuild>;

}  // namespace slipway::dockerfile
