// apt has no setting that rewrites URLs, and it names the files in /var/lib/apt/lists after its sources: with
// edited sources, a mirror's name would be in the image, and the lists useless without it.
//
// But apt downloads through "methods": programs that get a paragraph such as "600 URI Acquire" on their input
// and answer on their output, and which may answer "103 Redirect". Ours answers so for mirrored URLs, and
// hands every other paragraph to the real method, whose answers go straight to apt.
#include "site/apt_config.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/process.hpp"
#include "base/text.hpp"

namespace slipway::site {
namespace {

// The filter says its process id first, so that it can be ended with the real method. Otherwise it would keep
// the pipe to apt open, and apt would wait for ever on a method that has died.
constexpr std::string_view kMethod = R"sh(#!/bin/sh
if [ "$1" != filter ]; then
  exec 3>&1
  "$0" filter | { read -r filter; "/usr/lib/apt/methods/${0##*-}" 3>&-; kill "$filter" 2>/dev/null; }
  exit 0
fi
echo $$
message= uri=
while IFS= read -r line; do
  message="$message$line
"
  case $line in
    'URI: '*) uri=${line#URI: }; continue ;;
    ?*) continue ;;
  esac
  new=
  case $uri in
@CASES@  esac
  case ${new:+mirrored }$message in
    'mirrored 600 '*) printf '103 Redirect\nURI: %s\nNew-URI: %s\n\n' "$uri" "$new" >&3 ;;
    *) printf %s "$message" ;;
  esac
  message= uri=
done
)sh";

std::string method_script(const std::vector<Mirror>& mirrors) {
  std::vector<Mirror> rules = mirrors;
  for (const auto& mirror : mirrors) {
    // apt may have encoded these two.
    const std::string encoded = replace_all(replace_all(mirror.from, "~", "%7e"), "+", "%2b");
    if (encoded != mirror.from) rules.push_back({encoded, mirror.to});
  }
  // A redirected request comes by again, and must pass even if the mirror lies below its origin.
  for (const auto& mirror : mirrors) rules.push_back({mirror.to, mirror.to});
  std::ranges::stable_sort(rules, std::greater(), [](const Mirror& rule) { return rule.from.size(); });

  std::string cases;
  for (const auto& [from, to] : rules) {
    const std::string action = fmt::format("new={}${{uri#{}}}", shell_quote(to), shell_quote(from));
    cases += fmt::format("    {}*) {} ;;\n", shell_quote(from), from == to ? "" : action);
  }
  return replace_all(kMethod, "@CASES@", cases);
}

}  // namespace

AptConfig apt_config(const std::vector<Mirror>& mirrors, std::string_view bundle,
                     std::string_view directory) {
  AptConfig config;
  if (!bundle.empty()) config.text = fmt::format("Acquire::https::CaInfo \"{}\";\n", bundle);
  if (mirrors.empty()) return config;
  const std::string script = method_script(mirrors);
  for (const std::string scheme : {"http", "https"}) {
    config.text += fmt::format("Dir::Bin::Methods::{0} \"{1}/apt-{0}\";\n", scheme, directory);
    config.methods.push_back({.name = "apt-" + scheme, .content = script, .executable = true});
  }
  return config;
}

const std::string& host_apt_date_checks() {
  static const std::string lines = []() -> std::string {
    if (!find_program("apt-config")) return "";
    return run_command({.args = {"apt-config", "dump", "--no-empty", "Acquire::Check-Valid-Until",
                                 "Acquire::Check-Date"}})
        .output;
  }();
  return lines;
}

}  // namespace slipway::site
