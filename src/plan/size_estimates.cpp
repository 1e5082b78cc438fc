// Estimates the memory that a list of strings or an image config takes. The estimates count towards a limit
// that stops a small Dockerfile from expanding until memory runs out.

#include "plan/size_estimates.hpp"

namespace slipway::plan {
namespace {

// The bytes that a vector, set or map needs for each item besides the text: a string object and a tree node.
// Without the allowance, many tiny items would cost almost nothing.
constexpr size_t kConfigItemOverhead = 80;

template <class Strings>
size_t size_of_config_items(const Strings& items) {
  size_t bytes = 0;
  for (const std::string& item : items) bytes += kConfigItemOverhead + item.size();
  return bytes;
}

}  // namespace

size_t estimated_size(const std::vector<std::string>& strings) {
  size_t bytes = 0;
  for (const std::string& item : strings) bytes += sizeof(std::string) + item.size();
  return bytes;
}

size_t estimated_size(const image::Config& config) {
  size_t bytes = config.user.size() + config.working_dir.size() + config.author.size();
  bytes += size_of_config_items(config.env);
  bytes += size_of_config_items(config.entrypoint);
  bytes += size_of_config_items(config.cmd);
  bytes += size_of_config_items(config.shell);
  bytes += size_of_config_items(config.on_build);
  bytes += size_of_config_items(config.exposed_ports);
  bytes += size_of_config_items(config.volumes);
  if (config.healthcheck) bytes += size_of_config_items(config.healthcheck->test);

  for (const auto& [key, value] : config.labels) bytes += kConfigItemOverhead + key.size() + value.size();
  for (const image::HistoryEntry& entry : config.history) {
    bytes += sizeof(entry) + entry.created_by.size() + entry.comment.size();
  }
  return bytes;
}

}  // namespace slipway::plan
