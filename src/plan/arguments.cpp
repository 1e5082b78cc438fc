#include "plan/arguments.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace slipway::plan {
namespace {

constexpr std::array<std::string_view, 5> kProxies{"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "NO_PROXY",
                                                   "ALL_PROXY"};

}  // namespace

std::map<std::string, std::string> predefined_arguments(const dockerfile::Dockerfile& file,
                                                        const Options& options) {
  std::map<std::string, std::string> values;
  const auto describe = [&](const std::string& side, const image::Platform& platform) {
    values[side + "PLATFORM"] = platform.str();
    values[side + "OS"] = platform.os;
    values[side + "OSVERSION"] = "";
    values[side + "ARCH"] = platform.architecture;
    values[side + "VARIANT"] = platform.variant;
  };
  describe("BUILD", image::Platform::host());
  describe("TARGET", options.platform);
  std::string target = options.main_target();
  if (target.empty()) target = file.stages.back().from.name;
  values["TARGETSTAGE"] = target.empty() ? "default" : target;
  for (auto& [name, value] : values) {
    if (options.build_args.contains(name)) value = options.build_args.at(name);
  }
  return values;
}

std::vector<std::string> proxy_variables(const Options& options) {
  std::vector<std::string> variables;
  for (const std::string_view proxy : kProxies) {
    const auto any = std::ranges::find_if(options.build_args,
                                          [&](const auto& given) { return upper(given.first) == proxy; });
    if (any == options.build_args.end()) continue;
    for (const std::string& name : {upper(proxy), lower(proxy)}) {
      const std::string& value =
          options.build_args.contains(name) ? options.build_args.at(name) : any->second;
      if (!value.empty()) variables.emplace_back(name).append("=").append(value);
    }
  }
  return variables;
}

bool is_proxy_argument(const std::string& name) { return std::ranges::count(kProxies, upper(name)) != 0; }

bool is_builder_argument(const std::string& name) {
  return name.starts_with("BUILDKIT_") || name == "SOURCE_DATE_EPOCH" || is_proxy_argument(name);
}

std::string given_argument(const Options& options, const std::string& name) {
  const auto found = options.build_args.find(name);
  return found == options.build_args.end() ? "" : found->second;
}

}  // namespace slipway::plan
