// Reduces a script to what an audit needs: how the script starts, and what it runs or imports.

#include "audit/readers/script.hpp"

#include <re2/re2.h>

#include "audit/knowledge/knowledge.hpp"
#include "audit/secrets.hpp"
#include "base/root_path.hpp"
#include "base/text.hpp"

namespace slipway::audit {
namespace {

// A longer shell script is an installer or a `configure`, and no entrypoint.
constexpr size_t kMaxShellScriptSize = 32 * kKiB;
// Linux reads no more of a "#!" line.
constexpr size_t kMaxShebangSize = 256;

// The first line, if the line starts with "#!". A byte order mark and the line ending are kept.
std::string shebang_line_of(std::string_view text) {
  const std::string_view start = text.substr(0, kMaxShebangSize);
  consume_prefix(text, kByteOrderMark);
  if (!text.starts_with("#!")) return "";
  return cut(start, '\n').before + "\n";
}

bool has_shell_extension(std::string_view path) { return path.ends_with(".sh") || path.ends_with(".bash"); }

bool has_no_extension(std::string_view path) {
  return path.find('.', path.rfind('/')) == std::string_view::npos;
}

}  // namespace

bool may_be_script(std::string_view path, std::string_view start) {
  // A package's tests can be half of its code, and importing the package does not load them.
  if (path.find("/tests/", path.find("-packages/")) != std::string_view::npos) return false;
  if (path.ends_with(".py") || has_shell_extension(path)) return true;
  // PyTorch's checkpoints have the extension .pth too.
  if (path.ends_with(".pth")) return RootPath(path).parent().name().ends_with("-packages");
  if (!shebang_line_of(start).empty()) return true;
  // `sh FILE` needs no "#!" line. Installed packages have no such entrypoints, and git's objects are no
  // scripts.
  return has_no_extension(path) && path.find("/.git/") == std::string_view::npos &&
         start.find('\0') == std::string_view::npos && should_search_for_credentials(path);
}

Script read_script(std::string_view path, std::string_view text) {
  static const RE2 shell_line(R"([/ ](?:ba|da|a|z)?sh\b)", RE2::Latin1);
  Script script{.text = shebang_line_of(text)};
  const bool names_shell = RE2::PartialMatch(script.text, shell_line);

  // For a long path, pip writes a shell script that is a Python script too. So the two cases overlap.
  const bool is_shell_script = names_shell || has_shell_extension(path) || path.ends_with(".pth");
  const bool may_be_either = script.text.empty() && has_no_extension(path);
  if ((is_shell_script || may_be_either) && text.size() <= kMaxShellScriptSize) script.text = text;
  if (!is_shell_script || text.find("'''exec'") != std::string_view::npos) script.python = scan_python(text);

  if (path.find("-packages/__editable__") != std::string_view::npos) script.text = text;
  for (const std::string& file : knowledge().gpu_list_files) {
    if (path.ends_with(file)) script.text = text;
  }
  return script;
}

}  // namespace slipway::audit
