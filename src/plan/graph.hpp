#pragma once

// The build graph: a Dockerfile in the form that is ready to run. The planner produces the graph from the
// parsed file. The engine, which runs the steps, knows nothing else about the Dockerfile.
//
// A graph is a list of stages, and a stage is a list of steps. Variables are expanded, names are resolved,
// and the stages that no target needs are left out. A graph is plain data, and is the same on every host.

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
#include "base/process_limits.hpp"
#include "base/root_path.hpp"
#include "image/config.hpp"

namespace slipway::plan {

// A file tree that a stage starts from, or that a step reads.
struct Source {
  enum class Kind {
    Scratch,  // the empty tree
    Stage,    // the result of another stage
    Image,
    Context,  // a build context, which has files but no image config
  };

  Kind kind = Kind::Scratch;
  size_t stage = 0;  // for a stage, the index into Graph::stages
  std::string name;  // the id that the image's or context's name resolved to; empty for the main context

  bool operator==(const Source&) const = default;
};

// --mount=type=bind
struct BindMount {
  Source from;
  RootPath source;        // the path within `from`
  bool writable = false;  // any writes are discarded after the step
};

// What happens when two steps want the same cache mount at the same time.
enum class Sharing {
  Shared,   // both steps use the same directory
  Private,  // the second step gets another directory
  Locked,   // the second step waits
};

// --mount=type=cache
struct CacheMount {
  std::string id;
  Sharing sharing = Sharing::Shared;

  // A new cache starts as a copy of the path `source` within `from`, with this owner and mode.
  Source from;
  RootPath source;
  std::optional<uint32_t> uid;
  std::optional<uint32_t> gid;
  std::optional<uint16_t> mode;

  bool writable = true;
};

// --mount=type=tmpfs
struct TmpfsMount {
  uint64_t size = 0;  // in bytes; 0 means the kernel's default
  bool writable = true;
};

// --mount=type=secret
struct SecretMount {
  std::string id;
  std::string variable;   // if not empty, the step gets the secret in this environment variable
  bool as_file = true;    // if false, the secret is only in the variable, and Mount::target is unused
  bool required = false;  // whether the step fails if the build was not given the secret
  uint32_t uid = 0;
  uint32_t gid = 0;
  uint16_t mode = 0400;
};

// --mount=type=ssh, which mounts the socket of an SSH agent.
struct SshMount {
  std::string id;
  bool required = false;  // whether the step fails if the build was not given the agent
  uint32_t uid = 0;
  uint32_t gid = 0;
  uint16_t mode = 0600;
};

// A heredoc that starts with "#!", and is run as a program. The mounted file is read-only and executable.
struct ScriptMount {
  std::string content;
};

struct Mount {
  RootPath target;
  std::variant<BindMount, CacheMount, TmpfsMount, SecretMount, SshMount, ScriptMount> what;
};

enum class Network { Default, None, Host };

// The comment "# slipway: spread" or "# slipway: no-spread": whether a RUN may run on several nodes at once.
enum class SpreadHint { None, Spread, NoSpread };

// The action of a RUN step.
struct Run {
  std::vector<std::string> args;  // the whole command line, including the shell if there is one

  // "NAME=value" for PATH and for each ENV and ARG.
  // The engine adds HOME and SSH_AUTH_SOCK if they are missing.
  std::vector<std::string> env;
  // "NAME=value" for each proxy build argument, in upper and in lower case, unless `env` has the same entry.
  // These entries override `env`, and are not part of any cache key.
  std::vector<std::string> proxy_env;

  RootPath directory;  // the working directory
  std::string user;    // the argument of USER; empty means root
  std::vector<Mount> mounts;
  Network network = Network::Default;
  std::string hostname;
  std::vector<HostEntry> extra_hosts;  // additional lines for /etc/hosts
  ProcessLimits limits;

  // The bytes that one compile job needs, from a "# slipway: job-memory SIZE" comment, or 0.
  // Not part of any cache key.
  uint64_t job_memory = 0;
  // False after the hint "# slipway: no-compile-cache". Not part of the cache key.
  bool caches_compiles = true;
  // True after the hint "# slipway: track-reads", which also turns off `caches_compiles`. Not part of the
  // cache key.
  bool tracks_reads = false;
  SpreadHint spread_hint = SpreadHint::None;  // not part of the cache key
  // The variables that the command reads, but that have no value. They are reported if the step fails.
  std::vector<std::string> unset_variables;
};

// Files within Copy::from.
struct PathInput {
  // A path that may contain wildcards. With --parents, a "/./" marks the start of the part that is preserved.
  std::string pattern;
  bool unpack = false;  // whether an archive is extracted, as ADD does by default
};

// A file whose content is a heredoc.
struct InlineInput {
  std::string name;
  std::string content;
};

// A file that ADD downloads.
struct UrlInput {
  std::string url;
  std::optional<Digest> checksum;
  bool unpack = false;
};

// A repository that ADD checks out.
struct GitInput {
  std::string remote;
  std::string ref;        // empty means the remote's HEAD
  std::string directory;  // the subdirectory to copy; empty means the whole repository
  std::string commit;     // if not empty, the hash of the ref's commit must start with this text
  bool keep_git_dir = false;
  bool submodules = true;
};

using Input = std::variant<PathInput, InlineInput, UrlInput, GitInput>;

// The action of a COPY or ADD step.
struct Copy {
  Source from;  // scratch if no input is a PathInput
  std::vector<Input> inputs;
  RootPath destination;
  bool into_directory = false;  // the destination was written as a directory: "dir/", "." or "dir/."
  std::string chown;            // "user[:group]", by name or by number
  std::string chmod;            // empty, or a mode that FileMode::parse() accepts
  bool link = false;
  bool parents = false;
  std::vector<std::string> excludes;
};

// The action of a WORKDIR step, which creates any missing directories of `path` with `user` as their owner.
struct MakeDirectory {
  RootPath path;
  std::string user;
};

// An instruction that may change files. Other instructions change only the stage's config.
struct Step {
  std::variant<Run, Copy, MakeDirectory> action;
  SourceLocation place;
  std::string title;   // the instruction on one line, for progress output
  size_t history = 0;  // the index of the step's entry in the stage's config.history

  // Identifies the step from one build to the next, so that a build can find the step's earlier duration, and
  // --resume can find the files that the step left when it failed.
  // The planner sets the id to the title. Code that generates a Dockerfile may give a more stable id.
  std::string id;
};

struct Stage {
  std::string name;      // the name after AS, in lower case, or else "stage-N"
  SourceLocation place;  // the FROM instruction
  Source base;
  std::vector<Step> steps;

  // The image config at the end of the stage, except for what only a build can tell.
  // `diff_ids` lists only the layers of the image at the bottom of the stage's chain of FROMs.
  // `history` has that image's entries, and then an entry without a time for each instruction.
  image::Config config;

  bool no_cache = false;  // --no-cache or --no-cache-filter applies to this stage
  // The stage only moves Slipway's own files, such as the build scripts of a stack, and so means nothing to
  // a user. Never set for a user's own Dockerfile.
  bool is_internal = false;
};

struct Graph {
  std::vector<Stage> stages;    // each stage comes after all stages that it needs
  std::vector<size_t> targets;  // indexes into `stages`, in the order of Options::targets
  std::vector<Warning> warnings;
  // The value of an ARG SOURCE_DATE_EPOCH above the first FROM, unchecked. Empty if there is no such value.
  std::string source_date_epoch;
};

// The sources that a step copies from or mounts, without duplicates and without scratch.
std::vector<Source> sources_of(const Step& step);
// The direct dependencies of a stage: its parent stage, and the stages that its steps read.
std::set<size_t> direct_dependencies(const Stage& stage);
// The target, and every stage that the target needs directly or indirectly.
std::set<size_t> stages_for_target(const Graph& graph, size_t target);
std::set<size_t> stages_for_targets(const Graph& graph, const std::vector<size_t>& targets);

}  // namespace slipway::plan
