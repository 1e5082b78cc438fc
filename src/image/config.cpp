#include "image/config.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway::image {
namespace {

std::set<std::string> keys_at(const Json& object, const char* key) {
  std::set<std::string> keys;
  for (const auto& item : object_at(object, key).items()) keys.insert(item.key());
  return keys;
}

std::optional<Healthcheck> read_healthcheck(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return Healthcheck{.test = strings_at(json, "Test"),
                     .interval = integer_at(json, "Interval"),
                     .timeout = integer_at(json, "Timeout"),
                     .start_period = integer_at(json, "StartPeriod"),
                     .start_interval = integer_at(json, "StartInterval"),
                     .retries = static_cast<int>(integer_at(json, "Retries"))};
}

void read_run_settings(const Json& json, Config& config) {
  config.user = string_at(json, "User");
  config.working_dir = string_at(json, "WorkingDir");
  config.stop_signal = string_at(json, "StopSignal");
  config.env = strings_at(json, "Env");
  config.entrypoint = strings_at(json, "Entrypoint");
  config.cmd = strings_at(json, "Cmd");
  config.shell = strings_at(json, "Shell");
  config.on_build = strings_at(json, "OnBuild");
  config.exposed_ports = keys_at(json, "ExposedPorts");
  config.volumes = keys_at(json, "Volumes");
  config.labels = string_map_at(json, "Labels");
  config.healthcheck = read_healthcheck(object_at(json, "Healthcheck"));
  config.args_escaped = bool_at(json, "ArgsEscaped");
}

// Empty members are left out.
template <class Value>
void put(Json& object, const char* key, const Value& value) {
  if (value != Value{}) object[key] = value;
}

void put_keys(Json& object, const char* key, const std::set<std::string>& keys) {
  for (const auto& name : keys) object[key][name] = Json::object();
}

Json healthcheck_json(const Healthcheck& check) {
  Json json = Json::object();
  put(json, "Test", check.test);
  put(json, "Interval", check.interval);
  put(json, "Timeout", check.timeout);
  put(json, "StartPeriod", check.start_period);
  put(json, "StartInterval", check.start_interval);
  put(json, "Retries", check.retries);
  return json;
}

Json run_settings_json(const Config& config) {
  Json json = Json::object();
  put(json, "User", config.user);
  put(json, "WorkingDir", config.working_dir);
  put(json, "StopSignal", config.stop_signal);
  put(json, "Env", config.env);
  put(json, "Entrypoint", config.entrypoint);
  put(json, "Cmd", config.cmd);
  put(json, "Shell", config.shell);
  put(json, "OnBuild", config.on_build);
  put_keys(json, "ExposedPorts", config.exposed_ports);
  put_keys(json, "Volumes", config.volumes);
  put(json, "Labels", config.labels);
  if (config.healthcheck) json["Healthcheck"] = healthcheck_json(*config.healthcheck);
  put(json, "ArgsEscaped", config.args_escaped);
  return json;
}

Json history_json(const HistoryEntry& entry) {
  Json json = Json::object();
  put(json, "created", entry.created);
  put(json, "created_by", entry.created_by);
  put(json, "author", entry.author);
  put(json, "comment", entry.comment);
  put(json, "empty_layer", entry.empty_layer);
  return json;
}

}  // namespace

Config Config::parse(std::string_view json) {
  const Json document = parse_json(json, "the image's config");
  Config config;
  try {
    const Platform platform = read_platform(document);
    if (!platform.os.empty()) config.platform.os = platform.os;
    if (!platform.architecture.empty()) {
      config.platform.architecture = platform.architecture;
      config.platform.variant = platform.variant;
    }
    config.created = string_at(document, "created");
    config.author = string_at(document, "author");
    read_run_settings(object_at(document, "config"), config);
    const Json& rootfs = object_at(document, "rootfs");
    if (const std::string type = string_at(rootfs, "type"); !type.empty() && type != "layers")
      throw Error(Fault::Input, "its rootfs is of the unknown type " + quote(type));
    for (const auto& id : strings_at(rootfs, "diff_ids")) config.diff_ids.push_back(Digest::parse(id));
    for (const Json& entry : array_at(document, "history")) {
      config.history.push_back({string_at(entry, "created"), string_at(entry, "created_by"),
                                string_at(entry, "author"), string_at(entry, "comment"),
                                bool_at(entry, "empty_layer")});
    }
  } catch (Error& error) {
    error.prefix("the image's config is malformed");
    throw;
  }
  return config;
}

std::string Config::to_json() const {
  Json json = platform_json(platform);
  put(json, "created", created);
  put(json, "author", author);
  json["config"] = run_settings_json(*this);
  json["rootfs"] = {{"type", "layers"}, {"diff_ids", Json::array()}};
  for (const Digest& id : diff_ids) json["rootfs"]["diff_ids"].push_back(id.str());
  for (const HistoryEntry& entry : history) json["history"].push_back(history_json(entry));
  return dump_json(json);
}

}  // namespace slipway::image
