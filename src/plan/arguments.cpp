// Computes the build arguments that a Dockerfile gets without declaring them: the platform arguments such as
// TARGETARCH, TARGETSTAGE, and the proxy variables such as HTTP_PROXY.

#include "plan/arguments.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "base/text.hpp"

namespace slipway::plan {
namespace {

constexpr std::array<std::string_view, 5> kProxyNames{"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "NO_PROXY",
                                                      "ALL_PROXY"};

// `prefix` is "BUILD" for the machine that builds, or "TARGET" for the machine that will run the image.
void add_platform_arguments(const std::string& prefix, const image::Platform& platform,
                            std::map<std::string, std::string>& arguments) {
  arguments[prefix + "PLATFORM"] = platform.str();
  arguments[prefix + "OS"] = platform.os;
  arguments[prefix + "OSVERSION"] = "";
  arguments[prefix + "ARCH"] = platform.architecture;
  arguments[prefix + "VARIANT"] = platform.variant;
}

// The value of TARGETSTAGE. As in BuildKit, a last stage that has no name is called "default".
std::string target_stage_name(const dockerfile::Dockerfile& file, const Options& options) {
  if (!options.main_target().empty()) return options.main_target();
  const std::string& last_name = file.stages.back().from.name;
  return last_name.empty() ? "default" : last_name;
}

std::optional<std::string> find_argument_in_any_case(const Options& options,
                                                     std::string_view upper_case_name) {
  for (const auto& [name, value] : options.build_args) {
    if (upper(name) == upper_case_name) return value;
  }
  return std::nullopt;
}

}  // namespace

std::map<std::string, std::string> predefined_arguments(const dockerfile::Dockerfile& file,
                                                        const Options& options) {
  std::map<std::string, std::string> arguments;
  add_platform_arguments("BUILD", image::Platform::host(), arguments);
  add_platform_arguments("TARGET", options.platform, arguments);
  arguments["TARGETSTAGE"] = target_stage_name(file, options);

  for (auto& [name, value] : arguments) {
    if (options.build_args.contains(name)) value = options.build_args.at(name);
  }
  return arguments;
}

std::vector<std::string> proxy_variables(const Options& options) {
  std::vector<std::string> variables;
  for (const std::string_view proxy_name : kProxyNames) {
    const std::optional<std::string> fallback = find_argument_in_any_case(options, proxy_name);
    if (!fallback) continue;

    // If the user gave both spellings, each spelling keeps its own value.
    for (const std::string& name : {upper(proxy_name), lower(proxy_name)}) {
      const std::string& value = options.build_args.contains(name) ? options.build_args.at(name) : *fallback;
      if (!value.empty()) variables.push_back(name + "=" + value);
    }
  }
  return variables;
}

bool is_proxy_argument(const std::string& name) { return std::ranges::count(kProxyNames, upper(name)) != 0; }

bool is_builder_argument(const std::string& name) {
  return name.starts_with("BUILDKIT_") || name == "SOURCE_DATE_EPOCH" || is_proxy_argument(name);
}

std::string build_arg_value(const Options& options, const std::string& name) {
  const auto argument = options.build_args.find(name);
  if (argument == options.build_args.end()) return "";
  return argument->second;
}

}  // namespace slipway::plan
