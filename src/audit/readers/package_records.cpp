// Reduces conda's records of installed packages, and Debian's copyright files, to what an audit needs.

#include "audit/readers/package_records.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <vector>

#include "audit/lines.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace slipway::audit {

std::string list_conda_package(std::string_view json) {
  try {
    const Json record = parse_json(json, "a conda package's record");
    const std::string license = replace_all(string_at(record, "license"), "\n", " ");
    std::string listing =
        string_at(record, "name") + " " + string_at(record, "version") + " " + license + "\n";
    for (const std::string& path : strings_at(record, "files")) listing += path + "\n";
    return listing;
  } catch (const Error&) {
    return "";
  }
}

// The format has paragraphs with the fields Files and License. A paragraph without Files gives a licence's
// text.
std::string license_in_debian_copyright(std::string_view text) {
  std::vector<std::string> licenses;
  bool describes_files = false;
  for_each_line(text, [&](std::string_view line) {
    if (trim(line).empty()) describes_files = false;
    // The files under debian/ are the packaging, which is not installed.
    if (consume_prefix(line, "Files:")) describes_files = !trim(line).starts_with("debian/");
    if (!describes_files || !consume_prefix(line, "License:")) return;

    std::string license(trim(line));
    if (license.find(" or ") != std::string::npos) license = "(" + license + ")";
    if (!license.empty() && std::ranges::count(licenses, license) == 0) licenses.push_back(license);
  });
  return join(licenses, " AND ");
}

}  // namespace slipway::audit
