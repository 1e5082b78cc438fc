#pragma once

// What the watcher of a step's compiles needs from the build: a place for results, and a listener for
// statistics. The watcher runs in the container's supervisor, and the build in Slipway's main process.

#include <optional>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "compiles/command.hpp"

namespace slipway::compiles {

struct Result {
  std::string record;              // an encoded Record
  std::vector<std::string> files;  // the content of each of the record's outputs
  double seconds = 0;
};

// The parts from which a compile's key is computed. Comparing them with an earlier build's explains a miss.
struct KeyParts {
  Digest subject;  // which source files are compiled, by their paths
  Digest compiler;
  Digest arguments;
  Digest variables;
  Digest sources;  // the content of the source files
};

// How one compile has ended.
struct Report {
  enum class Outcome {
    Hit,
    Miss,
    Uncached,
    Verified,     // a hit that was compiled anew, and gave the same outputs
    Mismatch,     // a hit that was compiled anew, and gave other outputs
    Unavailable,  // this host does not let the compile be watched
    Widened,      // no compile, but a build tool whose job count was raised (build_tools.hpp)
  };

  Outcome outcome;
  Role role = Role::Whole;
  // For a miss, an empty reason means that the key has no result. For a mismatch, the output's path.
  std::string reason;
  double seconds_saved = 0;
  double seconds_running = 0;  // wall time, if the compiler has run
  Digest key;
  KeyParts key_parts;
};

// In a step that runs on several nodes, a compile that has missed the cache must await its "turn".
struct TurnRequest {
  uint64_t ticket = 0;  // tells the compile from the container's other compiles
  Digest key;
  bool is_useful_to_others = true;  // false for a compile that only verifies a hit
  bool is_under_serial_make = false;
  bool has_looked_again = false;  // the caller has had Turn::LookAgain, and has found nothing
};

enum class Turn {
  Wait,       // ask again
  LookAgain,  // another node has done the compile
  Compile,    // a core is free, and no other node does the compile now
};

enum class TurnEnding {
  Completed,  // by a hit, or by the compiler's own exit with any status
  Killed,
};

// An implementation must be thread-safe.
class Service {
 public:
  enum class Source { Store, SharedCaches };

  virtual ~Service() = default;

  // The records of the results that `source` has for a key, the most recent first.
  virtual std::vector<std::string> find_records(const Digest& key, Source source) = 0;
  // `record` is the digest of a record that find_records() has returned.
  virtual std::optional<std::vector<std::string>> load_files(const Digest& key, const Digest& record) = 0;
  virtual void add(const Digest& key, Result result) = 0;
  virtual void report(const Report& report) = 0;

  // May wait for some seconds. The first call for a ticket puts the compile in a queue.
  virtual Turn await_turn(const TurnRequest& request) = 0;
  // Takes the compile out of the queue, whether or not its turn has come.
  virtual void end_turn(uint64_t ticket, TurnEnding ending) = 0;
  // Makes await_turn() return at once. For the end of the container, when nobody needs the answers.
  virtual void end_waits() {}
};

}  // namespace slipway::compiles
