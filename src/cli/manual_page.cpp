#include "cli/manual_page.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::cli {
namespace {

constexpr const char* kPageStart = R"(.TH SLIPWAY 1 "" "slipway )" SLIPWAY_VERSION R"(" "User Commands"
.nh
.ad l
.SH NAME
slipway \- build and audit GPU machine\-learning container images
.SH SYNOPSIS
.B slipway
.I COMMAND
.RI [ OPTIONS ]
.br
.B slipway \-\-version
.SH DESCRIPTION
Slipway builds a container image from a Dockerfile, or from a stack: a page of TOML that names a base, a
Python, some GPUs and the components to compile for them.
It tells, with no GPU at hand, whether an image will work on one.
It needs no daemon and no root.
.PP
An image is named NAME[:TAG|@DIGEST], oci:DIR[:TAG], oci\-archive:FILE, docker\-archive:FILE or dir:DIR.
A GPU is a product or a target, such as h100, sm_90, mi300x or gfx942.
.SH COMMANDS
)";

constexpr const char* kPageEnd = R"(.SH EXIT STATUS
.TP
0
Done.
.TP
1
A step failed, or a finding is an error.
.TP
2
The command line or an input file is invalid.
.TP
3
The host or a server failed.
.TP
130
Interrupted.
.SH ENVIRONMENT
.TP
.B SLIPWAY_STORE
The store of images and finished steps; by default slipway under $XDG_CACHE_HOME or \(ti/.cache.
.TP
.B SLIPWAY_SCRATCH
A folder on a local disk, for the store's working files.
.TP
.B SLIPWAY_CONFIG
The site settings; by default slipway/config.toml under $XDG_CONFIG_HOME or \(ti/.config.
.TP
.B DOCKER_CONFIG
The folder that holds credentials for registries.
.TP
.B SOURCE_DATE_EPOCH
The time that an image is given, in seconds since 1970.
.SH SEE ALSO
The manual is in share/doc/slipway beside this page's share/man, and starts at README.md.
)";

// A line of text that roff prints as it is, so that it can be pasted.
std::string roff(const std::string& text) {
  const std::string escaped = replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
  return "\\&" + replace_all(escaped, "'", "\\(aq");
}

std::string synopsis(const Usage& usage) {
  std::string words;
  bool has_options = false;
  for (const Argument& argument : usage.arguments.all()) {
    has_options |= !argument.is_positional();
    if (argument.kind == Argument::Kind::Required) words += " " + argument.names;
    if (argument.kind == Argument::Kind::Optional) words += " [" + argument.names + "]";
    if (argument.kind == Argument::Kind::Rest) words += " [" + argument.names + "...]";
  }
  return "slipway " + usage.about.name + (has_options ? " [OPTIONS]" : "") + words;
}

}  // namespace

std::string manual_page(const std::vector<Usage>& commands) {
  std::string page = kPageStart;
  for (const Usage& usage : commands) {
    page += fmt::format(".SS {}\n{}.\n", roff(synopsis(usage)), roff(usage.about.summary));
    for (const Argument& argument : usage.arguments.all()) {
      if (argument.kind == Argument::Kind::Hidden) continue;
      page += fmt::format(".TP\n\\fB{}\\fR{}\n{}.\n", roff(replace_all(argument.names, ",", ", ")),
                          argument.shape.empty() ? "" : " " + roff(argument.shape), roff(argument.help));
    }
    page += fmt::format(".PP\nExample:\n.IP\n{}\n", roff(usage.about.example));
  }
  return page + kPageEnd;
}

}  // namespace slipway::cli
