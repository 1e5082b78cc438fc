#pragma once

// The step graph: all that the engine knows of a Dockerfile. Variables are expanded, names are resolved, and
// only the stages that the target needs are left. It is plain data, the same on every host.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/host_entry.hpp"
#include "base/root_path.hpp"
#include "image/config.hpp"

namespace slipway::plan {

// Where a stage starts, or a step takes files from.
struct Source {
  enum class Kind {
    Scratch,
    Stage,    // Graph::stages[stage]
    Image,    // `name` is the Origin::id that the resolver gave
    Context,  // a tree of files; `name` is the Origin::id, and empty for the main context
  };
  Kind kind = Kind::Scratch;
  size_t stage = 0;
  std::string name;

  bool operator==(const Source&) const = default;
};

struct BindMount {
  Source from;
  RootPath source;
  bool writable = false;  // writes are dropped afterwards
};

enum class Sharing { Shared, Private, Locked };

struct CacheMount {
  std::string id;
  Sharing sharing = Sharing::Shared;
  Source from;  // what a new cache starts with
  RootPath source;
  std::optional<uint32_t> uid;
  std::optional<uint32_t> gid;
  std::optional<uint16_t> mode;
  bool writable = true;
};

struct TmpfsMount {
  uint64_t size = 0;  // 0 is the kernel's default
  bool writable = true;
};

struct SecretMount {
  std::string id;
  std::string variable;  // if not empty, the step gets the secret in this variable
  bool as_file = true;   // false if it is only a variable; the mount's target is then unused
  bool required = false;
  uint32_t uid = 0;
  uint32_t gid = 0;
  uint16_t mode = 0400;
};

struct SshMount {
  std::string id;
  bool required = false;
  uint32_t uid = 0;
  uint32_t gid = 0;
  uint16_t mode = 0600;
};

// A heredoc that is run as a program. The file is read-only and executable.
struct ScriptMount {
  std::string content;
};

struct Mount {
  RootPath target;
  std::variant<BindMount, CacheMount, TmpfsMount, SecretMount, SshMount, ScriptMount> what;
};

enum class Network { Default, None, Host };

struct Run {
  std::vector<std::string> args;
  // "NAME=value" from ENV and ARG, with PATH. HOME and SSH_AUTH_SOCK are added at launch if missing.
  std::vector<std::string> env;
  // The proxy arguments that were given, in both letter cases, less those that `env` holds as they are. They
  // win over `env`, and are in no cache key.
  std::vector<std::string> proxy_env;
  RootPath directory;
  std::string user;  // as USER wrote it; empty is root
  std::vector<Mount> mounts;
  Network network = Network::Default;
  std::string hostname;
  std::vector<HostEntry> extra_hosts;        // more lines for /etc/hosts
  uint64_t job_memory = 0;                   // of one compile job, if a hint gives it; in no cache key
  std::vector<std::string> blank_arguments;  // that the command reads, to name if it fails
};

// A path of Copy::from. It may hold wildcards, and with `parents` a "/./" that marks where the kept part
// starts.
struct PathInput {
  std::string pattern;
  bool unpack = false;  // an archive is unpacked, as ADD does
};

struct InlineInput {
  std::string name;
  std::string content;
};

struct UrlInput {
  std::string url;
  std::optional<Digest> checksum;
  bool unpack = false;
};

struct GitInput {
  std::string remote;
  std::string ref;        // empty is the remote's HEAD
  std::string directory;  // of the repository; empty is all of it
  std::string commit;     // if not empty, the ref's commit must start with this
  bool keep_git_dir = false;
  bool submodules = true;
};

using Input = std::variant<PathInput, InlineInput, UrlInput, GitInput>;

// COPY and ADD.
struct Copy {
  Source from;
  std::vector<Input> inputs;
  RootPath destination;
  bool into_directory = false;  // the destination was written as a directory: "dir/", "." or "dir/."
  std::string chown;            // "user[:group]", by name or number
  std::string chmod;            // octal or symbolic, already found valid by FileMode::parse
  bool link = false;
  bool parents = false;
  std::vector<std::string> excludes;
};

// WORKDIR: the directories that are missing are created, owned by `user`.
struct MakeDirectory {
  RootPath path;
  std::string user;
};

// An instruction that may change files.
struct Step {
  std::variant<Run, Copy, MakeDirectory> action;
  Place place;
  std::string title;   // the instruction on one line, for people
  size_t history = 0;  // the index of its entry in the stage's config.history
  // Identifies the step from one build to the next, for --resume and for recorded times.
  // The planner sets the id to the title. A front end that generates instructions may give a more stable id.
  std::string id;
};

struct Stage {
  std::string name;  // as written, in lower case, or "stage-N"
  Place place;
  Source base;
  std::vector<Step> steps;
  // The image that the stage ends as. `diff_ids` are those of the image at the bottom of its FROM chain, and
  // `history` is that image's, then one entry for each instruction since, with no time.
  image::Config config;
  bool no_cache = false;  // the options rule out cached results for this stage
};

struct Graph {
  std::vector<Stage> stages;    // each stage comes after all stages that it needs
  std::vector<size_t> targets;  // indexes into `stages`, in the order of Options::targets
  std::vector<Warning> warnings;
};

// The sources that a step reads, apart from the files that it runs on.
std::vector<Source> sources_of(const Step& step);
// The stages that a stage is built on or takes files from, but not those that they need.
std::set<size_t> stages_needed(const Stage& stage);
// The target, and every stage that the target needs directly or indirectly.
std::set<size_t> stages_for_target(const Graph& graph, size_t target);

}  // namespace slipway::plan
