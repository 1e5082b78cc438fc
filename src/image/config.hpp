#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/digest.hpp"
#include "base/json.hpp"

namespace slipway::image {

struct Platform {
  std::string os = "linux";
  std::string architecture;
  std::string variant;

  static Platform host();
  // "linux/amd64", "linux/arm64/v8", "amd64"; other spellings such as x86_64 are normalised.
  static Platform parse(std::string_view text);
  std::string str() const;
  // Whether an image made for `other` serves this platform.
  bool accepts(const Platform& other) const;
  bool operator==(const Platform&) const = default;
};

// A platform as the JSON members "os", "architecture" and "variant".
Platform read_platform(const Json& object);
Json platform_json(const Platform& platform);

struct Healthcheck {
  std::vector<std::string> test;
  int64_t interval = 0;  // nanoseconds, like the next three
  int64_t timeout = 0;
  int64_t start_period = 0;
  int64_t start_interval = 0;
  int retries = 0;
};

struct HistoryEntry {
  std::string created;  // RFC 3339, or empty
  std::string created_by;
  std::string author;
  std::string comment;
  bool empty_layer = false;
};

// An OCI image configuration, with Docker's additions.
struct Config {
  Platform platform = Platform::host();
  std::string created;
  std::string author;

  std::string user;
  std::string working_dir;
  std::string stop_signal;
  std::vector<std::string> env;  // "NAME=value", in order
  std::vector<std::string> entrypoint;
  std::vector<std::string> cmd;
  std::vector<std::string> shell;
  std::vector<std::string> on_build;
  std::set<std::string> exposed_ports;
  std::set<std::string> volumes;
  std::map<std::string, std::string> labels;
  std::optional<Healthcheck> healthcheck;
  bool args_escaped = false;

  std::vector<Digest> diff_ids;
  std::vector<HistoryEntry> history;

  // Anything malformed is an input error.
  static Config parse(std::string_view json);
  std::string to_json() const;
};

// The PATH of an image that names none.
constexpr std::string_view kDefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

}  // namespace slipway::image
