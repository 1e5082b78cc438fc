#pragma once

// Explains why a RUN has failed.
//
// The last lines of a parallel build's log seldom show the cause of the failure. A Diagnosis therefore reads
// all output as it passes. The Diagnosis remembers the first error, and any sign of a common cause: a lack of
// memory or disk space, a network failure, an untrusted certificate, or a torch extension that cannot be
// built.

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace slipway::engine {

// What is known about a failed command, apart from its output.
struct CommandFailure {
  int exit_status = 0;
  std::vector<std::string> unset_variables;  // ARG names that the command reads but that have no value
  bool is_disk_full = false;
};

// What a command's output has said of the disks that the command writes to.
enum class DiskComplaint { None, NoSpace, QuotaExceeded };

// Takes a bounded amount of memory, however long the output is.
class Diagnosis {
 public:
  // Takes the next chunk of the command's output. A chunk may end in the middle of a line.
  void feed(std::string_view output);

  // Call after the last chunk.
  DiskComplaint disk_complaint();

  // Call after the last chunk. The error quotes the first error in the output, and its remedy has the advice.
  Error explain(const CommandFailure& failure);

 private:
  enum class Shortage { None, Memory, Disk };
  enum class NetworkProblem { None, Connection, Certificate };

  void read_line(std::string& line);
  void note_first_error(const std::string& line);
  void note_common_causes(const std::string& line);
  void note_torch_problems(const std::string& line);
  std::vector<std::string> advice_for(const CommandFailure& failure) const;

  std::string current_line_;
  std::string first_error_;
  std::string git_error_;            // an error that a build often survives
  bool has_compiler_error_ = false;  // first_error_ is from a compiler, a linker or CMake
  int context_lines_wanted_ = 0;     // how many more lines may be appended to first_error_
  Shortage shortage_ = Shortage::None;
  DiskComplaint disk_complaint_ = DiskComplaint::None;
  NetworkProblem network_problem_ = NetworkProblem::None;

  bool has_gpu_list_frame_ = false;  // a traceback has passed through torch's choice of GPUs
  bool lacks_gpu_list_ = false;
  bool is_isolated_build_ = false;
  bool lacks_torch_ = false;
};

}  // namespace slipway::engine
