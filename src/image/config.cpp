// Converts an image's config from and to JSON.
//
// The runtime settings come from Docker's Go structs, which explains two oddities of the format:
//   - Their keys are capitalised, as in "WorkingDir", while all other keys are in lower case.
//   - A set is written as an object whose values are empty objects, as in {"80/tcp": {}}.

#include "image/config.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway::image {
namespace {

// The only type of root file system that the OCI specification defines.
constexpr const char* kRootfsType = "layers";

std::set<std::string> string_set_at(const Json& object, const char* key) {
  std::set<std::string> elements;
  for (const auto& member : object_at(object, key).items()) elements.insert(member.key());
  return elements;
}

// If the config names no operating system or no architecture, the host's value is used.
Platform parse_config_platform(const Json& document) {
  const Platform declared = platform_from_json(document);
  Platform platform = Platform::host();
  if (!declared.os.empty()) platform.os = declared.os;
  if (!declared.architecture.empty()) {
    platform.architecture = declared.architecture;
    platform.variant = declared.variant;
  }
  return platform;
}

std::optional<Healthcheck> parse_healthcheck(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return Healthcheck{.test = strings_at(json, "Test"),
                     .interval = integer_at(json, "Interval"),
                     .timeout = integer_at(json, "Timeout"),
                     .start_period = integer_at(json, "StartPeriod"),
                     .start_interval = integer_at(json, "StartInterval"),
                     .retries = static_cast<int>(integer_at(json, "Retries"))};
}

void parse_runtime_settings(const Json& json, Config& config) {
  config.user = string_at(json, "User");
  config.working_dir = string_at(json, "WorkingDir");
  config.stop_signal = string_at(json, "StopSignal");
  config.env = strings_at(json, "Env");
  config.entrypoint = strings_at(json, "Entrypoint");
  config.cmd = strings_at(json, "Cmd");
  config.shell = strings_at(json, "Shell");
  config.on_build = strings_at(json, "OnBuild");
  config.exposed_ports = string_set_at(json, "ExposedPorts");
  config.volumes = string_set_at(json, "Volumes");
  config.labels = string_map_at(json, "Labels");
  config.healthcheck = parse_healthcheck(object_at(json, "Healthcheck"));
  config.args_escaped = bool_at(json, "ArgsEscaped");
}

std::vector<Digest> parse_diff_ids(const Json& rootfs) {
  const std::string type = string_at(rootfs, "type");
  if (!type.empty() && type != kRootfsType) {
    throw Error(Fault::Input, "the rootfs has the unknown type " + quote(type));
  }

  std::vector<Digest> diff_ids;
  for (const std::string& text : strings_at(rootfs, "diff_ids")) diff_ids.push_back(Digest::parse(text));
  return diff_ids;
}

HistoryEntry parse_history_entry(const Json& json) {
  return {.created = string_at(json, "created"),
          .created_by = string_at(json, "created_by"),
          .author = string_at(json, "author"),
          .comment = string_at(json, "comment"),
          .empty_layer = bool_at(json, "empty_layer")};
}

// Omits empty strings and containers, 0 and false, like Go's "omitempty".
template <class Value>
void set_unless_empty(Json& object, const char* key, const Value& value) {
  if (value != Value{}) object[key] = value;
}

void add_string_set(Json& object, const char* key, const std::set<std::string>& elements) {
  for (const std::string& element : elements) object[key][element] = Json::object();
}

Json healthcheck_to_json(const Healthcheck& healthcheck) {
  Json json = Json::object();
  set_unless_empty(json, "Test", healthcheck.test);
  set_unless_empty(json, "Interval", healthcheck.interval);
  set_unless_empty(json, "Timeout", healthcheck.timeout);
  set_unless_empty(json, "StartPeriod", healthcheck.start_period);
  set_unless_empty(json, "StartInterval", healthcheck.start_interval);
  set_unless_empty(json, "Retries", healthcheck.retries);
  return json;
}

Json runtime_settings_to_json(const Config& config) {
  Json json = Json::object();
  set_unless_empty(json, "User", config.user);
  set_unless_empty(json, "WorkingDir", config.working_dir);
  set_unless_empty(json, "StopSignal", config.stop_signal);
  set_unless_empty(json, "Env", config.env);
  set_unless_empty(json, "Entrypoint", config.entrypoint);
  set_unless_empty(json, "Cmd", config.cmd);
  set_unless_empty(json, "Shell", config.shell);
  set_unless_empty(json, "OnBuild", config.on_build);
  add_string_set(json, "ExposedPorts", config.exposed_ports);
  add_string_set(json, "Volumes", config.volumes);
  set_unless_empty(json, "Labels", config.labels);
  if (config.healthcheck) json["Healthcheck"] = healthcheck_to_json(*config.healthcheck);
  set_unless_empty(json, "ArgsEscaped", config.args_escaped);
  return json;
}

Json rootfs_to_json(const std::vector<Digest>& diff_ids) {
  Json json{{"type", kRootfsType}, {"diff_ids", Json::array()}};
  for (const Digest& diff_id : diff_ids) json["diff_ids"].push_back(diff_id.str());
  return json;
}

Json history_entry_to_json(const HistoryEntry& entry) {
  Json json = Json::object();
  set_unless_empty(json, "created", entry.created);
  set_unless_empty(json, "created_by", entry.created_by);
  set_unless_empty(json, "author", entry.author);
  set_unless_empty(json, "comment", entry.comment);
  set_unless_empty(json, "empty_layer", entry.empty_layer);
  return json;
}

}  // namespace

Config Config::parse(std::string_view json) {
  const Json document = parse_json(json, "the image's config");
  Config config;
  try {
    config.platform = parse_config_platform(document);
    config.created = string_at(document, "created");
    config.author = string_at(document, "author");
    parse_runtime_settings(object_at(document, "config"), config);
    config.diff_ids = parse_diff_ids(object_at(document, "rootfs"));
    for (const Json& entry : array_at(document, "history")) {
      config.history.push_back(parse_history_entry(entry));
    }
  } catch (Error& error) {
    error.prefix("the image's config is malformed");
    throw;
  }
  return config;
}

std::string Config::to_json() const {
  Json json = platform_to_json(platform);
  set_unless_empty(json, "created", created);
  set_unless_empty(json, "author", author);
  json["config"] = runtime_settings_to_json(*this);
  json["rootfs"] = rootfs_to_json(diff_ids);
  for (const HistoryEntry& entry : history) json["history"].push_back(history_entry_to_json(entry));
  return dump_json(json);
}

}  // namespace slipway::image
