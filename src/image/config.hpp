#pragma once

// An image's config: the JSON document that says how to run the image and how the image was built.
// The fields are those of the OCI image specification, with Docker's extensions.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/digest.hpp"
#include "image/platform.hpp"

namespace slipway::image {

// The settings of a HEALTHCHECK instruction. Durations are in nanoseconds. A 0 selects the runtime's default.
struct Healthcheck {
  std::vector<std::string> test;
  int64_t interval = 0;
  int64_t timeout = 0;
  int64_t start_period = 0;
  int64_t start_interval = 0;
  int retries = 0;
};

// One line of `docker history`.
struct HistoryEntry {
  std::string created;  // An RFC 3339 time, or empty.
  std::string created_by;
  std::string author;
  std::string comment;
  // True if the instruction added no layer. The other entries match the image's layers, in order.
  bool empty_layer = false;
};

struct Config {
  Platform platform = Platform::host();
  std::string created;
  std::string author;

  // The runtime settings. The JSON holds these fields in its "config" member.
  std::string user;
  std::string working_dir;
  std::string stop_signal;
  std::vector<std::string> env;  // "NAME=value" entries, whose order is preserved.
  std::vector<std::string> entrypoint;
  std::vector<std::string> cmd;
  std::vector<std::string> shell;
  std::vector<std::string> on_build;
  std::set<std::string> exposed_ports;
  std::set<std::string> volumes;
  std::map<std::string, std::string> labels;
  std::optional<Healthcheck> healthcheck;
  bool args_escaped = false;

  // The digest of each layer's uncompressed tar archive, from the bottom layer up.
  std::vector<Digest> diff_ids;
  std::vector<HistoryEntry> history;

  // A malformed config is an input error. Unknown members are ignored.
  static Config parse(std::string_view json);
  // Writes compact JSON with sorted keys, so that equal configs have equal digests.
  std::string to_json() const;
};

// The value of PATH for an image whose config sets no PATH.
constexpr std::string_view kDefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

}  // namespace slipway::image
