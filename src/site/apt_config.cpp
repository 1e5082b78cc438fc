// Generates the apt configuration and a helper script that make apt use the mirrors and CA certificates from
// Slipway's configuration file. Also reads whether the host's apt accepts expired indexes.
//
// apt has no setting that rewrites URLs, and editing its sources is no substitute. apt names the files in
// /var/lib/apt/lists after the sources, so the mirror's name would end up in the image, and those lists would
// be useless without the mirror.
//
// But apt downloads through "methods". A method is a program that reads messages such as "600 URI Acquire" on
// standard input, and answers on standard output. One possible answer is "103 Redirect".
// The method in this file answers with a redirect for each mirrored URL. It passes every other message on to
// apt's real method, whose answers go directly to apt.

#include "site/apt_config.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/process.hpp"
#include "base/text.hpp"

namespace slipway::site {
namespace {

// The script is installed as apt-http and as apt-https, and takes the real method's name from its own name.
// It runs a second copy of itself as a filter in front of the real method:
//
//   apt -> filter -> real method -> apt
//
// The filter collects the lines of a message up to the empty line, and writes redirects to descriptor 3.
// It prints its pid first, so that it can be killed when the real method exits. Otherwise the filter would
// keep the pipe to apt open, and apt would wait for ever for a method that has died.
constexpr std::string_view kMethodTemplate = R"sh(#!/bin/sh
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

// Returns the URL prefixes that the script matches, longest first.
// A rule whose `from` equals its `to` means that the URL is not redirected.
std::vector<Mirror> redirect_rules(const std::vector<Mirror>& mirrors) {
  std::vector<Mirror> rules = mirrors;

  // apt may have percent-encoded "~" and "+".
  for (const Mirror& mirror : mirrors) {
    const std::string encoded = replace_all(replace_all(mirror.from, "~", "%7e"), "+", "%2b");
    if (encoded != mirror.from) rules.push_back({.from = encoded, .to = mirror.to});
  }

  // apt sends a redirected request through the method again.
  // That request must not be redirected twice, even if the mirror's URL starts with the original URL.
  for (const Mirror& mirror : mirrors) rules.push_back({.from = mirror.to, .to = mirror.to});

  std::ranges::stable_sort(rules, std::greater(), [](const Mirror& rule) { return rule.from.size(); });
  return rules;
}

// Fills in the branches of the script's `case $uri`. A branch sets $new to the URL on the mirror.
std::string method_script(const std::vector<Mirror>& mirrors) {
  std::string branches;
  for (const auto& [from, to] : redirect_rules(mirrors)) {
    std::string action;
    if (from != to) action = fmt::format("new={}${{uri#{}}}", shell_quote(to), shell_quote(from));
    branches += fmt::format("    {}*) {} ;;\n", shell_quote(from), action);
  }
  return replace_all(kMethodTemplate, "@CASES@", branches);
}

std::string query_host_date_checks() {
  if (!find_program("apt-config")) return "";
  const Command query{
      .args = {"apt-config", "dump", "--no-empty", "Acquire::Check-Valid-Until", "Acquire::Check-Date"}};
  return run_command(query).output;
}

}  // namespace

AptConfig apt_config(const std::vector<Mirror>& mirrors, std::string_view ca_bundle_path,
                     std::string_view methods_directory) {
  AptConfig config;
  if (!ca_bundle_path.empty()) config.text = fmt::format("Acquire::https::CaInfo \"{}\";\n", ca_bundle_path);
  if (mirrors.empty()) return config;

  const std::string script = method_script(mirrors);
  for (const std::string scheme : {"http", "https"}) {
    const std::string script_name = "apt-" + scheme;
    config.text += fmt::format("Dir::Bin::Methods::{} \"{}/{}\";\n", scheme, methods_directory, script_name);
    config.methods.push_back({.name = script_name, .content = script, .executable = true});
  }
  return config;
}

const std::string& host_apt_date_checks() {
  static const std::string lines = query_host_date_checks();
  return lines;
}

}  // namespace slipway::site
