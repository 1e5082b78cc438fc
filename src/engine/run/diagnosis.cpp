#include "engine/run/diagnosis.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <csignal>
#include <utility>

#include "base/text.hpp"

namespace slipway::engine {
namespace {

constexpr size_t kLongestShown = 400;
constexpr const char* kMemoryAdvice =
    "it seems to have run out of memory: give the build a budget with --memory, and Slipway pauses compilers "
    "to fit";
constexpr const char* kDiskAdvice =
    "the disk is full: free some space, as slipway gc --max-size does, or set SLIPWAY_STORE to a larger disk";

}  // namespace

void Diagnosis::feed(std::string_view data) {
  while (!data.empty()) {
    const size_t end = std::min(data.size(), data.find_first_of("\r\n"));
    line_ += data.substr(0, std::min(end, 4 * kLongestShown - std::min(4 * kLongestShown, line_.size())));
    if (end < data.size() && !line_.empty()) read_line(std::exchange(line_, {}));
    data.remove_prefix(std::min(data.size(), end + 1));
  }
}

void Diagnosis::read_line(std::string line) {
  static const RE2 colour(R"(\x1b\[[\d;]*[mK])", RE2::Latin1);
  static const RE2 of_note(
      R"((?i)error|fatal|undefined ref|^E: |memory|killed|bad_alloc|space left|quota|certif|resol|connect|unreachable|bad address|timed out|not known)",
      RE2::Latin1);
  static const RE2 compilers(
      R"(\S(?::\d+(?::\d+)?|\(\d+(?:,\d+)?\)): (?:fatal |catastrophic )?error\b|^\s*error\[E\d+\]|undefined reference to|(?:ld|lld|mold): error|(?:nvcc|ptxas|nvlink) (?:fatal|error)|^\s*CMake Error)",
      RE2::Latin1);
  static const RE2 others(R"((?i:^\s*(?:fatal )?error:|^\s*fatal:|: (?:fatal )?error: )|^E: |^\s*\w+Error: )",
                          RE2::Latin1);
  static const RE2 memory(
      R"((?i)Killed signal terminated|virtual memory exhausted|cannot allocate memory|out of memory|MemoryError|bad_alloc)",
      RE2::Latin1);
  static const RE2 disk(R"(No space left on device|Disk quota exceeded)", RE2::Latin1);
  static const RE2 certificate(
      R"((?i)certificate[ _]verif\w+ fail|SSL certificate problem|unknown (?:authority|issuer)|UnknownIssuer|self.signed cert|local issuer cert|certificate is not trusted|cannot verify .* certificate)",
      RE2::Latin1);
  static const RE2 network(
      R"((?i)could(?: not|n't) resolve|unable to resolve|temporary failure (?:in name )?resol|Name or service not known|bad address '|connection (?:refused|timed out|reset)|network is unreachable|(?:failed to|can't|could not) connect|read timed out)",
      RE2::Latin1);
  if (context_lines_ == 0 && !RE2::PartialMatch(line, of_note)) return;
  RE2::GlobalReplace(&line, colour, "");
  const std::string shown = printable(line.substr(0, kLongestShown));
  // What a compiler prints below an error to show its place is indented.
  context_lines_ = line.starts_with(' ') && !RE2::PartialMatch(line, compilers) ? context_lines_ : 0;
  if (context_lines_ > 0) {
    first_error_ += "\n" + shown;
    --context_lines_;
  }
  if (!is_a_compilers_ && RE2::PartialMatch(line, compilers)) {
    first_error_ = shown;
    is_a_compilers_ = true;
    context_lines_ = 2;
  }
  if (first_error_.empty() && RE2::PartialMatch(line, others)) first_error_ = shown;
  if (RE2::PartialMatch(line, memory)) resource_advice_ = kMemoryAdvice;
  if (RE2::PartialMatch(line, disk)) resource_advice_ = kDiskAdvice;
  if (RE2::PartialMatch(line, certificate)) {
    network_advice_ =
        "a server's certificate is not trusted: install ca-certificates in the image, or list your site's "
        "authority under ca_certificates in the site settings";
  } else if (network_advice_.empty() && RE2::PartialMatch(line, network)) {
    network_advice_ =
        "the network failed: try again, check that the step has one (--network), or set a proxy or a mirror "
        "in the site settings";
  }
}

Error Diagnosis::explain(int status, const std::vector<std::string>& blank_arguments, bool is_disk_full) {
  feed("\n");
  std::vector<std::string> advice;
  if (is_disk_full) resource_advice_ = kDiskAdvice;
  if (status == 128 + SIGKILL && resource_advice_.empty()) resource_advice_ = kMemoryAdvice;
  if (!resource_advice_.empty()) advice.push_back(resource_advice_);
  if (advice.empty() && !is_a_compilers_) {
    if (!network_advice_.empty()) advice.push_back(network_advice_);
    if (status == 126) advice.emplace_back("a program could not be run; check that it is executable");
    if (status == 127)
      advice.emplace_back("a program was not found; install it in an earlier step, or check PATH");
    if (!blank_arguments.empty())
      advice.push_back(
          fmt::format("it reads {}, with no value here: declare it with ARG in this stage, and give it a "
                      "default or --build-arg",
                      join(blank_arguments, ", ")));
  }
  advice.emplace_back(
      "slipway logs has its whole output, slipway shell enters its files, and build --resume goes on from "
      "them");
  return Error(Fault::Step, fmt::format("the command failed with exit status {}{}", status,
                                        first_error_.empty() ? "" : "; its first error is\n" + first_error_))
      .remedy(join(advice, "\n"));
}

}  // namespace slipway::engine
