#pragma once

// Typed access to the options of one RUN --mount flag, such as "type=cache,target=/root/.cache".

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plan/steps.hpp"

namespace slipway::plan {

// Throws an input error for an unknown option, and for an option that lacks its value. Expands no variable.
void validate_mount_field(const dockerfile::MountField& field, const InstructionContext& context);

// Functions take the canonical name of an option: "source" for src, "target" for dst and destination,
// "ro" for readonly, and "rw" for readwrite. An invalid value is an input error that points at the option.
class MountOptions {
 public:
  // Expands the variables in the values. If an option is repeated, the last value wins.
  // The fields must have passed validate_mount_field(), and `context` must outlive this object.
  MountOptions(const dockerfile::MountFields& fields, const InstructionContext& context);

  // "bind", "cache", "tmpfs", "secret" or "ssh".
  const std::string& type() const { return type_; }
  bool has(const std::string& key) const { return values_.contains(key); }

  // Empty if the option is absent.
  std::string text(const std::string& key) const;
  // One of `choices`, in any letter case. The first choice is the default.
  std::string choice(const std::string& key, const std::vector<std::string>& choices) const;
  // False if the option is absent.
  bool boolean(const std::string& key) const;
  // The "uid" or the "gid" option.
  std::optional<uint32_t> numeric_id(const std::string& key) const;
  std::optional<uint16_t> mode() const;
  // In bytes. Returns 0 if the option is absent.
  uint64_t size() const;
  // Without "ro" or "rw", only a bind mount is read-only.
  bool is_writable() const;

  // Throws an input error if any of `keys` is present.
  void reject(const std::vector<std::string>& keys) const;
  // An input error that points at an option, or at the flag if the option does not appear under that name.
  Error error(std::string cause, const std::string& key) const;

 private:
  Error invalid_value(const std::string& key) const;

  const InstructionContext& context_;
  std::map<std::string, std::string> values_;  // by canonical name
  std::string type_;
};

}  // namespace slipway::plan
