#pragma once

// What each instruction says, as written: quotes, escapes and variables are still in the strings.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace slipway::dockerfile {

struct Heredoc {
  std::string name;
  std::string content;      // with its last newline, and with its leading tabs
  bool expand = true;       // false if any part of the name was quoted
  bool strip_tabs = false;  // <<-NAME
  int line = 0;             // of the first line of the content

  // The content less the tabs that <<- removes.
  std::string body() const;
};

struct Command {
  std::vector<std::string> args;  // the items of a JSON array, or one line for the shell
  bool shell = false;
};

struct From {
  std::string base;
  std::string name;  // in lower case; empty without AS
  std::string platform;
};

// One "key" or "key=value" of a --mount, with its key in lower case.
struct MountField {
  std::string key;
  std::optional<std::string> value;
};
using MountFields = std::vector<MountField>;

struct Run {
  Command command;
  std::vector<Heredoc> heredocs;
  bool only_heredoc = false;  // the command is one heredoc and nothing else
  std::vector<MountFields> mounts;
  std::string network;   // empty, "default", "none" or "host"
  std::string security;  // empty, "sandbox" or "insecure"
  std::vector<std::string> devices;
};

// COPY and ADD.
struct Copy {
  bool is_add = false;
  std::vector<std::string> sources;
  std::vector<Heredoc> heredocs;
  std::string destination;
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

struct Pair {
  std::string key;
  std::string value;
  bool has_equals = true;  // false for the old form, "ENV key value"
};

struct Env {
  std::vector<Pair> pairs;
};

struct Label {
  std::vector<Pair> pairs;
};

struct Arg {
  struct Declaration {
    std::string name;
    std::optional<std::string> value;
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
  int64_t interval = 0;           // nanoseconds, like the next three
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
  std::string trigger;  // the text that an image's config keeps, with its heredocs
};

using Action = std::variant<Run, Copy, Env, Label, Arg, Cmd, Entrypoint, Healthcheck, Expose, Volume, Shell,
                            Workdir, User, StopSignal, Maintainer, Onbuild>;

}  // namespace slipway::dockerfile
