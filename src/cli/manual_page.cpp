// Generates Slipway's manual page, in the roff format.
//
// In roff, a line that starts with a full stop is a command. This page mainly uses these commands:
//
//   .SH, .SS   a section heading, and a subsection heading
//   .PP, .IP   a paragraph, and an indented paragraph
//   .TP        a list item, whose first line is the term
//   .B, .I     bold and italic text; within a line, \fB starts bold text and \fR ends it
//   .nh        no hyphenation, which would split the names of options

#include "cli/manual_page.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace slipway::cli {
namespace {

constexpr const char* kManualHeader = R"(.TH SLIPWAY 1 "" "slipway )" SLIPWAY_VERSION R"(" "User Commands"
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
Slipway builds a container image from a Dockerfile or from a stack.
A stack is a short TOML file that names a base image, a Python version, the target GPUs, and the components
to compile for those GPUs.
Slipway can also check whether an image will work on a given GPU, on a host that has no GPU.
Slipway needs neither a daemon nor root privileges.
.PP
Images and the build cache are kept in a local directory, which is called the store.
.PP
An image argument has the form NAME[:TAG|@DIGEST], oci:DIR[:TAG], oci\-archive:FILE, docker\-archive:FILE
or dir:DIR.
A GPU argument is a product name such as h100 or mi300x, or an architecture such as sm_90 or gfx942.
.SH COMMANDS
)";

constexpr const char* kManualFooter = R"(.SH EXIT STATUS
.TP
0
Success.
.TP
1
A build step failed, or a check or an audit found an error.
.TP
2
The command line or an input file is invalid.
.TP
3
The host or a server failed.
.TP
130
The command was interrupted.
.SH ENVIRONMENT
.TP
.B SLIPWAY_STORE
The directory of the store.
The default is $XDG_CACHE_HOME/slipway, or else \(ti/.cache/slipway.
.TP
.B SLIPWAY_SCRATCH
A directory on a local disk, for the store's working files.
.TP
.B SLIPWAY_CONFIG
The site settings file, which configures proxies, mirrors and CA certificates.
The default is $XDG_CONFIG_HOME/slipway/config.toml, or else \(ti/.config/slipway/config.toml.
.TP
.B DOCKER_CONFIG
The directory of Docker's config.json, which holds the credentials for registries.
.TP
.B SOURCE_DATE_EPOCH
The creation time to record in an image, in seconds since 1970, for reproducible builds.
.SH SEE ALSO
The full manual starts at share/doc/slipway/README.md, under the same installation prefix as this page.
)";

// Escapes one line, so that roff prints the line literally and the reader can paste the line into a shell.
// Without escapes, roff may turn hyphens and apostrophes into typographic characters.
std::string roff_escaped(const std::string& line) {
  std::string text = replace_all(line, "\\", "\\e");
  text = replace_all(text, "-", "\\-");
  text = replace_all(text, "'", "\\(aq");

  // "\&" prints nothing, and keeps a leading full stop from starting a command.
  return "\\&" + text;
}

// Such as "slipway run [OPTIONS] IMAGE [COMMAND...]".
std::string synopsis(const DeclaredCommand& command) {
  using Kind = Argument::Kind;

  std::string options;
  std::string positionals;
  for (const Argument& argument : command.arguments.declared()) {
    switch (argument.kind) {
      case Kind::RequiredPositional: positionals += " " + argument.names; break;
      case Kind::OptionalPositional: positionals += " [" + argument.names + "]"; break;
      case Kind::TrailingPositionals: positionals += " [" + argument.names + "...]"; break;
      default: options = " [OPTIONS]";
    }
  }
  return "slipway " + command.description.name + options + positionals;
}

std::string manual_list_item(const Argument& argument) {
  std::string term = "\\fB" + roff_escaped(replace_all(argument.names, ",", ", ")) + "\\fR";
  if (!argument.placeholder.empty()) term += " " + roff_escaped(argument.placeholder);
  return fmt::format(".TP\n{}\n{}.\n", term, roff_escaped(argument.help));
}

std::string manual_subsection(const DeclaredCommand& command) {
  std::string text = ".SS " + roff_escaped(synopsis(command)) + "\n";
  text += roff_escaped(command.description.summary) + ".\n";
  for (const Argument& argument : command.arguments.declared()) {
    if (!argument.is_hidden()) text += manual_list_item(argument);
  }
  text += ".PP\nExample:\n.IP\n" + roff_escaped(command.description.example) + "\n";
  return text;
}

}  // namespace

std::string manual_page(const std::vector<DeclaredCommand>& commands) {
  std::string page = kManualHeader;
  for (const DeclaredCommand& command : commands) page += manual_subsection(command);
  return page + kManualFooter;
}

}  // namespace slipway::cli
