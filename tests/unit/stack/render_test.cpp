// Renders each stack in golden/, and compares the result with the file expected.Dockerfile beside the stack.
// After an intended change, run this test with SLIPWAY_UPDATE_GOLDEN=1, and review the difference in git.

#include "stack/render/render.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <set>
#include <string>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "dockerfile/dockerfile.hpp"
#include "stack/kit_interface.hpp"
#include "stack/kit_scripts.hpp"
#include "stack/lock/complete.hpp"
#include "stack/lock/lock_file.hpp"
#include "stack/read/read_stack.hpp"
#include "support.hpp"

namespace slipway::stack::render_test {
namespace {

using Names = std::set<std::string>;

fs::path repository_path(const std::string& path) { return fs::path(SLIPWAY_SOURCE_DIR) / path; }

Rendered render_stack_in(const fs::path& directory) {
  const fs::path file = directory / "stack.toml";
  const Lock lock = LockFile::read(directory / "stack.lock").parts.begin()->second;
  const Stack stack = read_stack(file, read_combinations(file).front().document, lock.recipes);
  return render(with_lock_applied(stack, lock), lock);
}

// The Dockerfile without the text of the kit's scripts, and with the cause of each RUN in a comment.
std::string golden_text(const Rendered& rendered) {
  std::string text;
  int line_number = 0;
  for (const std::string& line : split(rendered.dockerfile, '\n')) {
    const auto origin = rendered.origins.find(++line_number);
    if (origin != rendered.origins.end() && line.starts_with("RUN ")) {
      text += fmt::format("#> id [{}], title [{}], line {}\n", printable(origin->second.id),
                          origin->second.title, origin->second.place.line);
    }
    text += line + "\n";
  }
  text.pop_back();  // split() gave an empty line after the last newline

  for (const auto& [path, script] : embedded_directory("kit")) text = replace_all(text, script, "");
  return text;
}

TEST(Render, MatchesTheGoldenFiles) {
  for (const std::string name : {"cuda", "python", "rocm", "unlocked"}) {
    SCOPED_TRACE(name);
    const fs::path directory = repository_path("tests/unit/stack/golden") / name;
    const Rendered rendered = render_stack_in(directory);
    EXPECT_NO_THROW(dockerfile::parse(rendered.dockerfile, name));

    const fs::path golden_file = directory / "expected.Dockerfile";
    if (environment_variable("SLIPWAY_UPDATE_GOLDEN")) write_file(golden_file, golden_text(rendered));
    EXPECT_EQ(golden_text(rendered), read_file(golden_file));

    // The writer adds a suffix to a repeated id. Only a script that the user repeats may need the suffix.
    for (const auto& [line, origin] : rendered.origins) {
      const bool is_repeated = origin.id.find(" #") != std::string::npos;
      EXPECT_FALSE(is_repeated && !origin.id.starts_with("run ")) << origin.id;
    }
  }
}

TEST(Render, ADevelImageGetsEachKindOfToolkit) {
  struct Case {
    std::string top;
    Strings expected;
  };
  const std::string cuda = "gpus = 'h100'\npython = '3.11'\n";
  const std::vector<Case> cases{
      {cuda + "toolkit.cuda = '13.0'", {"toolkit.sh wheels sm_90", "nvcc,nvvm]==13.0.*", "\nninja\n"}},
      {cuda + "toolkit.cuda = '12.8'", {"toolkit.sh conda-forge sm_90", "COPY --from=toolkit.image "}},
      {"gpus = 'h100'", {"toolkit.sh conda-forge sm_90", " AS stack.installers\n"}},
      {cuda + "toolkit.packages = ['nvcc']", {"toolkit.sh installed sm_90", "packages.sh nvcc"}},
      {"gpus = 'gfx90a gfx942'\ntoolkit.packages = ['hipcc']",
       {"toolkit.sh rocm", "HCC_AMDGPU_TARGET=\"gfx90a,gfx942\""}},
      {"runtime_base = 'small'", {"toolkit.sh none", "FROM stack.toolchain AS image\n"}}};

  for (const auto& [top, expected] : cases) {
    SCOPED_TRACE(top);
    const Stack stack = with_lock_applied(parse_stack(top + "\n[image]\ntoolkit = true"), Lock());
    const Rendered rendered = render(stack, Lock(), Preflight::Include);
    EXPECT_NO_THROW(dockerfile::parse(rendered.dockerfile, "devel"));
    const std::string text = golden_text(rendered);
    for (const std::string& part : expected) EXPECT_NE(text.find(part), std::string::npos) << part;
  }
}

// Each word of `text` that starts with `prefix`, and goes on with characters from `alphabet`.
// The results include the prefix.
Names words_with_prefix(const std::string& text, const std::string& prefix, const char* alphabet) {
  Names words;
  for (size_t start = text.find(prefix); start != std::string::npos; start = text.find(prefix, start + 1)) {
    const size_t end = text.find_first_not_of(alphabet, start + prefix.size());
    words.insert(text.substr(start, end - start));
  }
  return words;
}

// The files of the kit that a script names by their mounted paths, or imports as Python modules.
Names files_used_by(const std::string& script, const Files& kit_files) {
  const std::string& text = kit_files.at(script);
  const std::string prefix = fmt::format("{}/", kit::kScriptsMount);
  Names used;
  for (const std::string& path : words_with_prefix(text, prefix, "abcdefghijklmnopqrstuvwxyz_./")) {
    const bool is_file = fs::path(path).has_extension();
    if (is_file) used.insert(path.substr(prefix.size()));
  }

  for (const auto& [path, content] : kit_files) {
    if (!path.ends_with(".py")) continue;
    const std::string module = fs::path(path).stem();
    const bool is_imported = text.find("\nfrom " + module + " import ") != std::string::npos ||
                             text.find("\nimport " + module + "\n") != std::string::npos;
    if (is_imported) used.insert(path);
  }
  return used;
}

TEST(KitScripts, EachGroupListsExactlyTheFilesThatItsScriptsUse) {
  const Files kit_files = embedded_directory("kit");
  for (const kit::ScriptGroup& group : kit::script_groups()) {
    SCOPED_TRACE(group.script);
    Names used = files_used_by(group.script, kit_files);
    for (const std::string& helper : group.helpers) {
      used.merge(files_used_by(helper, kit_files));
      EXPECT_EQ(fs::path(helper).parent_path().string(), fs::path(group.script).parent_path().string());
    }

    Names listed(group.helpers.begin(), group.helpers.end());
    for (const std::string& needed : group.needs) listed.insert(kit::group_of(needed).script);
    EXPECT_EQ(used, listed);
  }
}

TEST(KitScripts, EachMountedFileIsInOneGroup) {
  std::multiset<std::string> grouped;
  Names stage_names;
  for (const kit::ScriptGroup& group : kit::script_groups()) {
    grouped.insert(group.script);
    grouped.insert(group.helpers.begin(), group.helpers.end());
    EXPECT_TRUE(stage_names.insert(fs::path(group.script).stem()).second) << group.script;
  }

  for (const auto& [path, text] : embedded_directory("kit")) {
    const size_t expected_count = path.starts_with("host/") ? 0 : 1;
    EXPECT_EQ(grouped.count(path), expected_count) << path;
    // The file's name is the delimiter of its heredoc.
    const std::string delimiter_line = "\n" + fs::path(path).filename().string() + "\n";
    EXPECT_TRUE(text.ends_with('\n') && text.find(delimiter_line) == std::string::npos) << path;
  }
}

TEST(KitInterface, TheHeaderAndThePageNameEachVariableAndMountOfTheScripts) {
  // The scripts set these variables for each other. The program knows nothing of them.
  const Names internal{"SLIPWAY_DEVICE_CACHE",  "SLIPWAY_HOST_CACHE",    "SLIPWAY_IN_SHIM",
                       "SLIPWAY_NAMED_TARGETS", "SLIPWAY_NVCC_HAS_SEED", "SLIPWAY_OLDEST_TARGET"};
  const std::string header = read_file(repository_path("src/stack/kit_interface.hpp")) +
                             read_file(repository_path("src/base/kit_names.hpp"));
  const std::string page = read_file(repository_path("docs/kit.md"));

  for (const auto& [path, text] : embedded_directory("kit")) {
    Names names = words_with_prefix(text, "SLIPWAY_", "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
    for (const char* directory : {"/mnt/", "/dev/.slipway/", "/usr/share/slipway/"}) {
      names.merge(words_with_prefix(text, directory, "abcdefghijklmnopqrstuvwxyz-"));
    }
    for (const std::string& name : names) {
      EXPECT_TRUE(page.find(name) != std::string::npos) << name << " of " << path;
      EXPECT_TRUE(header.find(name) != std::string::npos || internal.contains(name))
          << name << " of " << path;
    }
  }
}

TEST(KitInterface, CompileSettingsBecomeVariables) {
  EXPECT_EQ(kit::CompileSettings().variables(), Variables());

  const kit::CompileSettings settings{.vendor = "cuda",
                                      .gpus = {"sm_80", "sm_90+PTX"},
                                      .own_targets = true,
                                      .compiler = "gcc-13",
                                      .not_against = {"torch", "jaxlib"},
                                      .editable = true,
                                      .expected_files = {"wheels/*.whl", "files/**/*.so"}};
  const Variables expected{{"SLIPWAY_VENDOR", "cuda"},
                           {"SLIPWAY_GPUS", "sm_80 sm_90+PTX"},
                           {"SLIPWAY_OWN_TARGETS", "1"},
                           {"SLIPWAY_COMPILER", "gcc-13"},
                           {"SLIPWAY_NOT_AGAINST", "torch jaxlib "},
                           {"SLIPWAY_EDITABLE", "editable"},
                           {"SLIPWAY_EXPECT", "wheels/*.whl|files/**/*.so"}};
  EXPECT_EQ(settings.variables(), expected);
}

}  // namespace
}  // namespace slipway::stack::render_test
