// The lint rule LookAlikeHost, which reports a host name in a Dockerfile that imitates a well-known source of
// code or images.
//
// A host belongs to whoever owns its domain, which is taken to be the last two labels of the name.
// A host can imitate a well-known domain such as github.com in four ways:
//
//   github.com.example.org   has the whole domain as a prefix        an error
//   githbu.com               differs from the domain by one typo     an error
//   github.example.org       contains the well-known name            a warning, since it may be a mirror
//   xn--gthub-n4a.com        has letters outside ASCII               a warning

#include "check/rules/look_alike_hosts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "check/matching.hpp"

namespace slipway::check {
namespace {

struct WellKnownDomain {
  std::string_view domain;
  // Many organisations rightly use the name for their own server or mirror, as in gitlab.example.org.
  bool is_often_self_hosted = false;

  // For example, "github" for "github.com".
  std::string_view name() const { return domain.substr(0, domain.find('.')); }
};

constexpr auto kWellKnownDomains = std::to_array<WellKnownDomain>({
    {.domain = "github.com"},
    {.domain = "githubusercontent.com"},
    {.domain = "gitlab.com", .is_often_self_hosted = true},
    {.domain = "pytorch.org", .is_often_self_hosted = true},
    {.domain = "huggingface.co"},
    {.domain = "pypi.org", .is_often_self_hosted = true},
    {.domain = "pythonhosted.org"},
    {.domain = "nvidia.com", .is_often_self_hosted = true},
    {.domain = "radeon.com", .is_often_self_hosted = true},
    {.domain = "anaconda.org", .is_often_self_hosted = true},
    {.domain = "nvcr.io", .is_often_self_hosted = true},
    {.domain = "ghcr.io", .is_often_self_hosted = true},
    {.domain = "docker.io", .is_often_self_hosted = true},
    {.domain = "quay.io", .is_often_self_hosted = true},
});

bool is_genuine_domain(const std::string& domain) {
  for (const WellKnownDomain& well_known : kWellKnownDomains) {
    if (domain == well_known.domain) return true;
  }
  // These domains resemble a well-known domain, but are legitimate.
  return is_one_of(domain, {"github.io", "github.dev", "github.blog", "gitlab.io", "anaconda.com",
                            "nvidia.cn", "pypa.io", "gcr.io", "pypy.org", "huggingface.com"});
}

// Whether one letter was added, dropped or changed, or two neighbouring letters were swapped.
bool differs_by_one_typo(std::string_view left, std::string_view right) {
  // Remove the common prefix and suffix, so that only the difference remains.
  while (!left.empty() && !right.empty() && left.front() == right.front()) {
    left.remove_prefix(1);
    right.remove_prefix(1);
  }
  while (!left.empty() && !right.empty() && left.back() == right.back()) {
    left.remove_suffix(1);
    right.remove_suffix(1);
  }

  if (std::max(left.size(), right.size()) == 1) return true;
  return left.size() == 2 && right.size() == 2 && left.front() == right.back() &&
         left.back() == right.front();
}

}  // namespace

void check_look_alike_host(const AnalyzedInstruction& instruction, const std::string& host, Report& report) {
  // Matches a byte outside ASCII, or a label in Punycode such as "xn--gthub-n4a".
  static const Regex kInternationalName(R"([\x80-\xff]|(^|\.)xn--)");

  const std::vector<std::string> labels = split(host, '.');
  if (labels.size() < 2 || contains_text(host, "$")) return;
  const std::string domain = labels[labels.size() - 2] + "." + labels.back();
  if (is_genuine_domain(domain)) return;

  for (const WellKnownDomain& well_known : kWellKnownDomains) {
    const bool embeds_domain = contains_text("." + host, fmt::format(".{}.", well_known.domain));
    const bool is_forgery = embeds_domain || differs_by_one_typo(domain, well_known.domain);
    const bool borrows_name = !well_known.is_often_self_hosted && contains_text(host, well_known.name());
    if (!is_forgery && !borrows_name) continue;

    report.add(instruction,
               {.rule = "LookAlikeHost",
                .severity = is_forgery ? Severity::Error : Severity::Warning,
                .word = host,
                .message = fmt::format("{} looks like {}, but belongs to {}", quote(host), well_known.domain,
                                       quote(domain)),
                .remedy = fmt::format("use {}, unless this is your own mirror", well_known.domain)});
    return;
  }

  if (kInternationalName.matches(host)) {
    report.add(instruction,
               {.rule = "LookAlikeHost",
                .word = host,
                .message = quote(host) + " has letters outside ASCII, which can imitate another host",
                .remedy = "type the name again"});
  }
}

}  // namespace slipway::check
