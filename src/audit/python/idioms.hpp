#pragma once

// Recognises the few kinds of Python statements that matter for what a file loads.

#include <optional>
#include <string>
#include <string_view>

namespace slipway::audit {

inline bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Turns an import statement into lines of the form that parse_imports() reads.
std::string import_lines(std::string_view statement);
// The same for a call such as import_module("a.b"). Empty unless the only argument is such a literal.
std::string literal_module_in_call(std::string_view statement);

constexpr std::string_view kComputedDirectory = "*/";
// "libx.so" for CDLL("libx.so"), and "*/libx.so" for CDLL(join(here, "libx.so")). Otherwise empty.
std::string literal_library_in_call(std::string_view statement);

// The value of the condition in `head`, such as `if TYPE_CHECKING`, when a package is imported on Linux.
// Unset for most conditions.
std::optional<bool> known_outcome(std::string_view head);

// Whether an `except` clause lets only a missing module pass. `source` is the clause with its body.
bool forgives_only_absence(std::string_view head, std::string_view source);

// Whether a call of this function, such as "sys.path.insert", adds a place in which Python looks for modules.
bool extends_search_path(std::string_view callee);

}  // namespace slipway::audit
