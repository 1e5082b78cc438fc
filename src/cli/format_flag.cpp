// Declares a command's --format option, and maps a name such as "json" to an OutputFormat.

#include "cli/format_flag.hpp"

#include <algorithm>
#include <array>

namespace slipway::cli {
namespace {

struct NamedFormat {
  OutputFormat format;
  const char* name;
};

constexpr std::array<NamedFormat, 6> kNamedFormats{{{OutputFormat::Text, "text"},
                                                    {OutputFormat::Json, "json"},
                                                    {OutputFormat::Sarif, "sarif"},
                                                    {OutputFormat::Html, "html"},
                                                    {OutputFormat::Spdx, "spdx"},
                                                    {OutputFormat::Dot, "dot"}}};

}  // namespace

void FormatFlag::declare(Arguments& arguments, const std::vector<OutputFormat>& extra_formats) {
  std::vector<std::string> choices{"text", "json"};
  for (const OutputFormat format : extra_formats) {
    choices.emplace_back(std::ranges::find(kNamedFormats, format, &NamedFormat::format)->name);
  }
  arguments.choice("--format", choices, name_, "The output format; by default text");
}

OutputFormat FormatFlag::value() const {
  // The parser accepts only the declared choices, so the search always succeeds.
  return std::ranges::find(kNamedFormats, name_, &NamedFormat::name)->format;
}

}  // namespace slipway::cli
