// Lint rules for downloads in a Dockerfile that an attacker could replace:
//   DisabledVerification   a setting turns off the check of signatures, certificates or host keys
//   PlainHttp              a source is fetched without TLS
// This file also passes host names to the rule LookAlikeHost, which detects imitations such as githbu.com.

#include "base/text.hpp"
#include "check/matching.hpp"
#include "check/rules/addresses.hpp"
#include "check/rules/look_alike_hosts.hpp"
#include "check/rules/rules.hpp"

namespace slipway::check {
namespace {

void check_insecure_settings(const AnalyzedInstruction& instruction, Report& report) {
  // Captures a setting that turns off signatures, certificates or host keys, such as "gpgcheck=0".
  static const Regex kInsecureSetting(
      "(?i)("
      // RPM, dnf and zypper. The two optional prefixes are captured so that the loop below can skip them.
      R"((?:repo_|s/)?gpgcheck\s*=\s*(?:0|false|no)|--nogpgcheck|--no-gpg-checks|--nosignature)"
      // apt and apk, as in "[trusted=yes]" and "Acquire::https::Verify-Peer false".
      R"(|--allow-unauthenticated|--allow-untrusted|--allow-insecure-repositories|trusted=yes)"
      R"(|Allow(?:Unauthenticated|InsecureRepositories)[= "']+(?:true|1)|Verify-Peer[= "']+false)"
      // wget, pip, uv and conda, as in "ssl_verify: false".
      R"(|--no-check-certificate|--trusted-host|--allow-insecure-host|ssl_?verify[= "':]+(?:false|0|no))"
      // git, ssh, Python and Node.js, as in "StrictHostKeyChecking no".
      R"(|GIT_SSL_NO_VERIFY[= "']+(?:true|1)|StrictHostKeyChecking[= ]+no)"
      R"(|(?:PYTHONHTTPSVERIFY|NODE_TLS_REJECT_UNAUTHORIZED)[= "']+0)"
      ")");

  for (const std::string& setting : kInsecureSetting.capture_all(instruction.text)) {
    // With repo_gpgcheck=0, the packages themselves are still verified.
    // In `sed s/gpgcheck=0/gpgcheck=1/`, the setting is being removed.
    if (setting.starts_with("repo_") || setting.starts_with("s/")) continue;

    // MPI images turn off the check of host keys on purpose, since the containers of a job are always new
    // hosts.
    const bool is_for_ssh = lower(setting).starts_with("stricthostkey");
    report.add(instruction,
               {.rule = "DisabledVerification",
                .severity = is_for_ssh ? Severity::Note : Severity::Warning,
                .word = setting,
                .message = quote(setting) + " turns off the check that downloads are authentic",
                .remedy = "install the signing key or the CA certificate, and remove this setting"});
  }
}

// Apt sources are not reported, because apt verifies the signatures of what it downloads.
void check_unencrypted_sources(const AnalyzedInstruction& instruction, Report& report) {
  // Captures the URL from "baseurl=http://a", "--index-url http://a", "git clone git://a" and "ADD http://a".
  static const Regex kUnencryptedSource(R"((?i)(?:baseurl|gpgkey|index[-_]url|find-links|clone|ADD)[= "']+)"
                                        R"(((?:http|git|ftp)://[^\s"'\\]+))");

  const auto* copy = instruction.parsed<dockerfile::Copy>();
  if (copy != nullptr && !copy->checksum.empty()) return;
  for (const std::string& url : kUnencryptedSource.capture_all(instruction.text)) {
    const std::string host = host_of(url);
    if (!is_local_host(host)) report.add(instruction, plain_http(host, url));
  }
}

// The rules that search the text of any instruction, and so also see config files that a step writes.
void check_instruction_text(const AnalyzedInstruction& instruction, Report& report) {
  if (is_one_of(instruction.keyword(), {"LABEL", "HEALTHCHECK"})) return;
  for (const std::string& url : instruction.urls()) check_look_alike_host(instruction, host_of(url), report);
  check_insecure_settings(instruction, report);
  check_unencrypted_sources(instruction, report);
}

void check_base_registry(const AnalyzedStage& stage, Report& report) {
  const auto [registry, repository] = cut(stage.planned->base.name, '/');
  if (!repository) return;
  const std::string host = lower(cut(registry, ':').before);
  check_look_alike_host(stage.from, host, report);
}

}  // namespace

void check_trust(const AnalyzedFile& file, Report& report) {
  for (const AnalyzedInstruction* instruction : file.all_instructions()) {
    check_instruction_text(*instruction, report);
  }

  for (const AnalyzedStage& stage : file.stages) check_base_registry(stage, report);
}

}  // namespace slipway::check
