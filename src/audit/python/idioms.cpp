// Recognises the few kinds of Python statements that matter for what a file loads.

#include "audit/python/idioms.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <vector>

namespace slipway::audit {
namespace {

// The words and commas of an import statement.
std::vector<std::string_view> words_of_import(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    size_t size = std::min(text.find_first_of(" \t\r\n\\(),#*"), text.size());
    if (size > 0 || text.starts_with(',')) words.push_back(text.substr(0, std::max<size_t>(size, 1)));
    if (text.starts_with('#')) size = std::min(text.find('\n'), text.size());
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return words;
}

}  // namespace

std::string import_lines(std::string_view statement) {
  const std::vector<std::string_view> words = words_of_import(statement);
  const bool has_names = words.front() == "from";
  std::string lines;
  for (size_t i = 1; i < words.size(); ++i) {
    if (words[i] == "as") {
      ++i;
    } else if (words[i] == "," || words[i] == "import") {
      lines += has_names ? ' ' : '\n';
    } else {
      lines += words[i];
    }
  }
  return lines + "\n";
}

std::string literal_module_in_call(std::string_view statement) {
  static const RE2 pattern(R"(^[^(]*\(["'](\w[\w.]*)["']\)$)", RE2::Latin1);
  std::string module;
  if (!RE2::PartialMatch({statement.data(), statement.size()}, pattern, &module)) return "";
  return module + "\n";
}

std::string literal_library_in_call(std::string_view statement) {
  static const RE2 first_argument(R"(^[^(]*\b(?:CDLL|LoadLibrary)\(["']([\w./+-]+\.so[\d.]*)["'] *[,)])",
                                  RE2::Latin1);
  static const RE2 later_part(R"([,/] *["'](?:[\w.]+/)*([\w.+-]+\.so[\d.]*)["'])", RE2::Latin1);
  const re2::StringPiece text(statement.data(), statement.size());
  std::string library;
  if (RE2::PartialMatch(text, first_argument, &library)) return library;
  if (RE2::PartialMatch(text, later_part, &library)) return std::string(kComputedDirectory) + library;
  return "";
}

std::optional<bool> known_outcome(std::string_view head) {
  // NumPy and its kin set a flag such as __NUMPY_SETUP__ while they are being built.
  const bool is_false_flag = head.ends_with("TYPE_CHECKING") || head.ends_with("_SETUP__");
  if (is_false_flag && !mentions(head, " or ") && !mentions(head, " and ")) return mentions(head, "not ");

  static const RE2 platform_test(
      R"(if (?:sys\.platform|os\.name|platform\.system\(\))(?: ([=!]=) |\.startswith\()["'](\w+)["']\)?)",
      RE2::Latin1);
  const bool may_match =
      head.starts_with("if sys.") || head.starts_with("if os.n") || head.starts_with("if platform.");
  std::string comparison;
  std::string system;
  if (!may_match || !RE2::FullMatch({head.data(), head.size()}, platform_test, &comparison, &system))
    return std::nullopt;
  const bool is_linux = system == "linux" || system == "Linux" || system == "posix";
  return is_linux != (comparison == "!=");
}

bool forgives_only_absence(std::string_view head, std::string_view source) {
  const bool catches_only_absence = mentions(head, "except ModuleNotFoundError");
  return catches_only_absence || (mentions(source, "No module named") && mentions(source, "raise"));
}

bool extends_search_path(std::string_view callee) {
  return callee.ends_with("path.append") || callee.ends_with("path.insert") ||
         callee.ends_with("path.extend") || callee.ends_with("addsitedir");
}

}  // namespace slipway::audit
