// Searches a RUN's output, line by line, for the first error and for signs of common causes of failure.
// If the command fails, turns those findings into an error message with advice.

#include "engine/run/diagnosis.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <csignal>

#include "base/text.hpp"

namespace slipway::engine {
namespace {

// A line that the error quotes is cut to this many bytes. An error in a C++ template can be far longer.
constexpr size_t kLongestQuotedLine = 400;
// Only this many bytes of a line are searched. The limit leaves room for colour codes and for long paths.
constexpr size_t kLongestSearchedLine = 4 * kLongestQuotedLine;
// Below an error, a compiler prints the source line and a line with a caret.
constexpr int kCompilerContextLines = 2;

// The exit statuses of a POSIX shell.
constexpr int kStatusNotExecutable = 126;
constexpr int kStatusNotFound = 127;
constexpr int kStatusOfGit = 128;
constexpr int kStatusKilled = 128 + SIGKILL;  // the signal that the kernel's OOM killer sends

constexpr const char* kMemoryAdvice =
    "the command seems to have run out of memory: give the build a budget with --memory, and Slipway pauses "
    "compilers to fit that budget";
constexpr const char* kDiskAdvice =
    "the disk is full: free some space, as slipway gc --max-size does, or set SLIPWAY_STORE to a larger disk";
constexpr const char* kCertificateAdvice =
    "a server's certificate is not trusted: install ca-certificates in the image, or list your site's CA "
    "under ca_certificates in the site settings";
constexpr const char* kConnectionAdvice =
    "the network failed: try again, check that the step has network access (--network), or set a proxy or a "
    "mirror in the site settings";
constexpr const char* kGpuListAdvice =
    "torch found no GPU to compile for, since a build sees no GPU: name the GPUs in TORCH_CUDA_ARCH_LIST, as "
    "in ARG TORCH_CUDA_ARCH_LIST=\"8.0;9.0\"";
constexpr const char* kBuildIsolationAdvice =
    "the package imports torch, but is built in an isolated environment that lacks torch: install torch "
    "first, "
    "and then the package with --no-build-isolation";
constexpr const char* kGeneralAdvice =
    "slipway logs prints the step's whole output, slipway shell enters the step's files, and build --resume "
    "continues from those files";

// The patterns match bytes (Latin-1), since a command's output need not be valid UTF-8.
struct OutputPatterns {
  // Most lines match nothing. This one search rules such lines out before the other patterns are tried.
  RE2 any_keyword{
      R"((?i)error|fatal|undefined ref|^E: |memory|killed|bad_alloc|space left|quota|certif|resol|connect)"
      R"(|unreachable|bad address|timed out|not known|arch_flags|pip-build-env|builds-v\d|build wheel did not)",
      RE2::Latin1};

  RE2 colour_code{R"(\x1b\[[\d;]*[mK])", RE2::Latin1};

  RE2 compiler_error{
      // GCC and Clang write "file:12:3: error", and nvcc writes "file(12): error".
      R"(\S(?::\d+(?::\d+)?|\(\d+(?:,\d+)?\)): (?:fatal |catastrophic )?error\b)"
      // rustc
      R"(|^\s*error\[E\d+\])"
      // Linkers
      R"(|undefined reference to|(?:ld|lld|mold): error)"
      // The compilers' drivers, and their errors without a line
      R"(|(?:^|[\s/])(?:cc1\w*|cc|c\+\+|[\w-]*g(?:cc|\+\+)[-\d]*|clang[-+\d]*|<command-line>): (?:fatal )?error\b)"
      // The CUDA tools
      R"(|(?:nvcc|ptxas|nvlink) (?:fatal|error))"
      R"(|^\s*CMake Error)",
      RE2::Latin1};

  // GCC's wording, and then Clang's.
  RE2 missing_header{R"(fatal error: (?:(\S+\.h\w*): No such file|'(\S+\.h\w*)' file not found))",
                     RE2::Latin1};

  RE2 missing_instruction{"target specific option mismatch|requires target feature", RE2::Latin1};

  // The errors of tools such as pip and git, apt's "E: ", and Python's exceptions.
  RE2 other_error{R"((?i:^\s*(?:fatal )?error:|^\s*fatal:|: (?:fatal )?error: )|^E: |^\s*\w+Error: )",
                  RE2::Latin1};

  // Many builds ask git for a version, and go on when git fails.
  RE2 git_query_error{
      R"(fatal: (?:not a git repository|No names found|No tags can describe|no tag exactly matches|detected dubious))",
      RE2::Latin1};

  RE2 out_of_memory{
      R"((?i)Killed signal terminated|virtual memory exhausted|cannot allocate memory|out of memory)"
      R"(|MemoryError|bad_alloc)",
      RE2::Latin1};

  RE2 no_space{R"((?i)No space left on device)", RE2::Latin1};
  RE2 quota_exceeded{R"((?i)Disk quota exceeded)", RE2::Latin1};

  RE2 untrusted_certificate{
      R"((?i)certificate[ _]verif\w+ fail|SSL certificate problem|unknown (?:authority|issuer)|UnknownIssuer)"
      R"(|self.signed cert|local issuer cert|certificate is not trusted|cannot verify .* certificate)",
      RE2::Latin1};

  RE2 connection_failure{
      R"((?i)could(?: not|n't) resolve|unable to resolve|temporary failure (?:in name )?resol)"
      R"(|Name or service not known|bad address '|connection (?:refused|timed out|reset))"
      R"(|network is unreachable|(?:failed to|can't|could not) connect|read timed out)",
      RE2::Latin1};

  // With no GPU and no TORCH_CUDA_ARCH_LIST, this function of torch indexes an empty list.
  RE2 gpu_list_frame{"in _get_cuda_arch_flags", RE2::Latin1};
  RE2 index_error{R"(\bIndexError: )", RE2::Latin1};

  // The directories of pip's and uv's build environments, and a step that pip takes only with isolation.
  RE2 isolated_build{R"(/pip-build-env-|/builds-v\d+/|requirements to build wheel did not run)", RE2::Latin1};
  RE2 missing_torch{"Error: No module named 'torch'", RE2::Latin1};
};

const OutputPatterns& output_patterns() {
  static const OutputPatterns patterns;
  return patterns;
}

std::vector<std::string> advice_on_compiler_error(const std::string& error) {
  if (RE2::PartialMatch(error, output_patterns().missing_instruction)) {
    return {
        "the code needs instructions that the chosen processor lacks; in a stack, the key cpu chooses the "
        "processor, as in cpu = \"x86-64-v3\""};
  }

  std::string from_gcc;
  std::string from_clang;
  if (!RE2::PartialMatch(error, output_patterns().missing_header, &from_gcc, &from_clang)) return {};
  return {
      "if " + from_gcc + from_clang +
      " belongs to a library, install that library's development package; in a stack, the component's key "
      "tools lists such packages"};
}

}  // namespace

void Diagnosis::feed(std::string_view output) {
  while (!output.empty()) {
    // A progress bar ends its lines with a carriage return alone.
    const size_t line_end = output.find_first_of("\r\n");
    const size_t room = kLongestSearchedLine - current_line_.size();
    current_line_ += output.substr(0, std::min(line_end, room));
    if (line_end == std::string_view::npos) return;

    if (!current_line_.empty()) read_line(current_line_);
    current_line_.clear();
    output.remove_prefix(line_end + 1);
  }
}

// Strips the colour codes from `line`.
void Diagnosis::read_line(std::string& line) {
  const OutputPatterns& patterns = output_patterns();
  if (context_lines_wanted_ == 0 && !RE2::PartialMatch(line, patterns.any_keyword)) return;

  RE2::GlobalReplace(&line, patterns.colour_code, "");
  note_first_error(line);
  note_common_causes(line);
  note_torch_problems(line);
}

// The first compiler error is preferred to any other error, even to an earlier error.
void Diagnosis::note_first_error(const std::string& line) {
  const OutputPatterns& patterns = output_patterns();
  const std::string quoted = printable(line.substr(0, kLongestQuotedLine));

  if (!has_compiler_error_) {
    if (RE2::PartialMatch(line, patterns.compiler_error)) {
      first_error_ = quoted;
      has_compiler_error_ = true;
      context_lines_wanted_ = kCompilerContextLines;
    } else if (RE2::PartialMatch(line, patterns.git_query_error)) {
      if (git_error_.empty()) git_error_ = quoted;
    } else if (first_error_.empty() && RE2::PartialMatch(line, patterns.other_error)) {
      first_error_ = quoted;
    }
    return;
  }

  if (context_lines_wanted_ == 0) return;
  // The lines that show the location of a compiler error are indented.
  const bool is_context = line.starts_with(' ') && !RE2::PartialMatch(line, patterns.compiler_error);
  if (is_context) {
    first_error_ += "\n" + quoted;
    --context_lines_wanted_;
  } else {
    context_lines_wanted_ = 0;
  }
}

void Diagnosis::note_common_causes(const std::string& line) {
  const OutputPatterns& patterns = output_patterns();
  if (RE2::PartialMatch(line, patterns.out_of_memory)) shortage_ = Shortage::Memory;
  if (RE2::PartialMatch(line, patterns.no_space)) {
    shortage_ = Shortage::Disk;
    if (disk_complaint_ == DiskComplaint::None) disk_complaint_ = DiskComplaint::NoSpace;
  }
  if (RE2::PartialMatch(line, patterns.quota_exceeded)) {
    shortage_ = Shortage::Disk;
    disk_complaint_ = DiskComplaint::QuotaExceeded;
  }

  // An untrusted certificate also makes connections fail, so the certificate is the better explanation.
  if (RE2::PartialMatch(line, patterns.untrusted_certificate)) {
    network_problem_ = NetworkProblem::Certificate;
  } else if (network_problem_ == NetworkProblem::None &&
             RE2::PartialMatch(line, patterns.connection_failure)) {
    network_problem_ = NetworkProblem::Connection;
  }
}

void Diagnosis::note_torch_problems(const std::string& line) {
  const OutputPatterns& patterns = output_patterns();
  if (RE2::PartialMatch(line, patterns.gpu_list_frame)) has_gpu_list_frame_ = true;
  if (has_gpu_list_frame_ && RE2::PartialMatch(line, patterns.index_error)) lacks_gpu_list_ = true;
  if (RE2::PartialMatch(line, patterns.isolated_build)) is_isolated_build_ = true;
  if (RE2::PartialMatch(line, patterns.missing_torch)) lacks_torch_ = true;
}

std::vector<std::string> Diagnosis::advice_for(const CommandFailure& failure) const {
  // A lack of disk space or memory can cause any other symptom, so such advice stands alone.
  if (failure.is_disk_full || shortage_ == Shortage::Disk) return {kDiskAdvice};
  if (shortage_ == Shortage::Memory || failure.exit_status == kStatusKilled) return {kMemoryAdvice};
  // A compiler error explains the failure, and guesses would only distract from that error.
  if (has_compiler_error_) return advice_on_compiler_error(first_error_);
  if (lacks_gpu_list_) return {kGpuListAdvice};
  if (lacks_torch_ && is_isolated_build_) return {kBuildIsolationAdvice};

  std::vector<std::string> advice;
  if (network_problem_ == NetworkProblem::Certificate) advice.emplace_back(kCertificateAdvice);
  if (network_problem_ == NetworkProblem::Connection) advice.emplace_back(kConnectionAdvice);
  if (failure.exit_status == kStatusNotExecutable) {
    advice.emplace_back("a program could not be run; check that the program is executable");
  }
  if (failure.exit_status == kStatusNotFound) {
    advice.emplace_back("a program was not found; install the program in an earlier step, or check PATH");
  }
  if (!failure.unset_variables.empty()) {
    advice.push_back("the command reads " + join(failure.unset_variables, ", ") +
                     ", with no value here: declare the argument with ARG in this stage, and give a default "
                     "or a --build-arg");
  }
  return advice;
}

DiskComplaint Diagnosis::disk_complaint() {
  feed("\n");  // the last line may lack its newline
  return disk_complaint_;
}

Error Diagnosis::explain(const CommandFailure& failure) {
  feed("\n");  // the last line may lack its newline

  std::string cause = fmt::format("the command failed with exit status {}", failure.exit_status);
  // git itself ends with this status.
  if (first_error_.empty() && failure.exit_status == kStatusOfGit) first_error_ = git_error_;
  if (!first_error_.empty()) cause += "; its first error is\n" + first_error_;

  std::vector<std::string> advice = advice_for(failure);
  advice.emplace_back(kGeneralAdvice);
  return Error(Fault::Step, cause).remedy(join(advice, "\n"));
}

}  // namespace slipway::engine
