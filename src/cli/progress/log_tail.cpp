// Keeps the last lines of a build step's output, and picks out progress counters such
// as Ninja's "[812/7000]".

#include "cli/progress/log_tail.hpp"

#include <re2/re2.h>

#include <optional>
#include <utility>

#include "base/text.hpp"

namespace slipway::cli {
namespace {

// Returns the counter at the start of a line, without spaces. The line may be indented.
//
//   [812/7000]        Ninja
//   [ 45%]            Makefiles that CMake generated
//   [1,024 / 5,120]   Bazel
std::optional<std::string> parse_progress_counter(const std::string& line) {
  // Every line of a build passes through here, so most lines should not reach the regular expression.
  if (!trim(line).starts_with('[')) return std::nullopt;

  static const RE2 kCounterPattern(R"(^\s*\[ *([\d,]{1,9} ?/ ?[\d,]{1,9}|\d{1,3}%)\])");
  std::string counter;
  if (!RE2::PartialMatch(line, kCounterPattern, &counter)) return std::nullopt;
  return replace_all(counter, " ", "");
}

}  // namespace

void LogTail::feed(std::string_view data) {
  splitter_.feed(data, [this](std::string line) {
    std::optional<std::string> counter = parse_progress_counter(line);
    if (counter) progress_counter_ = std::move(*counter);

    if (lines_.size() == kCapacity) lines_.pop_front();
    lines_.push_back(std::move(line));
  });
}

std::deque<std::string> LogTail::last_lines(size_t count) const {
  std::deque<std::string> lines = lines_;
  std::string partial_line = splitter_.partial_line();
  if (!partial_line.empty()) lines.push_back(std::move(partial_line));

  while (lines.size() > count) lines.pop_front();
  return lines;
}

std::string LogTail::progress_counter() const {
  // A tool that keeps overwriting its status line has its latest counter in the partial line.
  return parse_progress_counter(splitter_.partial_line()).value_or(progress_counter_);
}

}  // namespace slipway::cli
