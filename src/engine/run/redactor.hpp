#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace slipway::engine {

// Replaces secrets in a stream of output, even where one is cut between two writes. Each long line of a
// secret counts as a secret too. Values too short to tell from ordinary output are left alone.
class Redactor {
 public:
  Redactor(const std::vector<std::string>& secrets, std::function<void(std::string_view)> sink);

  void write(std::string_view data);
  // Passes on what was held back because a secret starts like that.
  void flush() { pass_on(Ending::Final); }

 private:
  enum class Ending { More, Final };
  void pass_on(Ending ending);

  std::vector<std::string> secrets_;  // the longest first
  std::string first_bytes_;
  std::function<void(std::string_view)> sink_;
  std::string held_;
};

}  // namespace slipway::engine
