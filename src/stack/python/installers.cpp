// The exact versions of the Python tools that Slipway uses to resolve, build and install packages.

#include "stack/python/installers.hpp"

#include <algorithm>

#include "stack/requirement_text.hpp"

namespace slipway::stack {

// tests/e2e/recipe_lab.py reads these pins from the text of this file.
const Strings kInstallers{"uv==0.13.15",     "sccache==0.16.0",        "build==1.6.1",
                          "packaging==26.4", "pyproject-hooks==1.3.3", "tomli==2.5.0"};
const Strings kCondaInstaller{"py-rattler==0.30.0"};

const std::string& installer_requirement(const std::string& name) {
  return *std::ranges::find(kInstallers, name, required_name);
}

}  // namespace slipway::stack
