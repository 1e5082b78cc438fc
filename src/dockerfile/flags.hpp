#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dockerfile/statement.hpp"

namespace slipway::dockerfile {

// The flags of one statement. Names are without their dashes. Every fault is an input error at the flag.
class Flags {
 public:
  // Refuses a flag that is not among `known`.
  Flags(const Statement& statement, const std::vector<std::string>& known);

  std::vector<std::string> all(const std::string& name) const;
  std::string text(const std::string& name) const;  // empty if absent
  std::string choice(const std::string& name, const std::vector<std::string>& choices) const;
  std::optional<bool> truth(const std::string& name) const;
  int64_t duration(const std::string& name) const;  // "1m30s" in nanoseconds; 0 if absent
  std::vector<MountFields> mounts() const;

 private:
  std::vector<std::optional<std::string>> values(const std::string& name) const;
  void require_single(const std::string& name) const;

  const Statement& statement_;
};

}  // namespace slipway::dockerfile
