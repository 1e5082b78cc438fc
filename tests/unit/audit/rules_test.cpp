#include <gtest/gtest.h>

#include "audit/difference.hpp"
#include "audit/waivers.hpp"
#include "base/files.hpp"
#include "fake_image.hpp"

namespace slipway::audit {
namespace {

// Users' waivers match on messages, so these tests compare whole messages.
Strings findings_of(FakeImage& image, const std::string& gpus = "",
                    const std::optional<ImageOrigin>& origin = {}) {
  const Report report = audit(image.finish(), {.gpus = gpu::parse_targets(gpus), .origin = origin});
  Strings lines;
  for (const Finding& finding : report.findings) {
    lines.push_back(name_of(finding.severity) + (" " + finding.rule + ": " + finding.message));
  }
  return lines;
}

TEST(Rules, CheckEachPackageForEachGpu) {
  FakeImage image;
  image.gpu_library(kSite + "fine/sm80.so", "sm_80");
  image.gpu_library(kSite + "fine/sm90.so", "sm_90");
  image.gpu_library(kSite + "old/k.so", "sm_100,sm_80");
  image.gpu_library(kSite + "partial/large.so", "sm_75,sm_80");
  image.gpu_library(kSite + "partial/small.so", "sm_90");
  image.gpu_library(kSite + "slow/k.so", "sm_80+PTX");
  EXPECT_EQ(findings_of(image, "h100"),
            (Strings{"error MissingCode: old has no code for sm_90; it is for sm_80, sm_100",
                     "warning PartialCode: partial has code for sm_90, but not in large.so, "
                     "which is for sm_75, sm_80",
                     "note OnlyPtx: slow runs on sm_90 only through PTX, "
                     "which the driver compiles at each first start"}));
}

TEST(Rules, FindMissingLibrariesAndSymbols) {
  FakeImage image;
  image.binary("/usr/lib/libs.so");
  image.binary("/opt/libs.so", {.export_hashes = {symbol_hash("newer")}});
  image.binary("/a", {.needed = {"libs.so"}, .imports = {{"newer"}}});
  image.binary("/b", {.imports = {{"_Z6absenti"}, {"other"}, {"PyList_New"}}});
  image.binary(kSite + "p/c.so", {.is_python_module = true, .needed = {"libgone.so", "libcuda.so.1"}});
  image.binary(kSite + "p/plugins/e.so", {.needed = {"libmpi.so.40"}});
  image.binary(kSite + "p/d.so", {.is_python_module = true, .needed = {"libgone.so"}});
  EXPECT_EQ(findings_of(image),
            (Strings{"error ShadowedLibrary: a needs newer of libs.so, "
                     "but /usr/lib/libs.so lacks it and shadows /opt/libs.so, which has it",
                     "error UndefinedSymbol: b needs absent(int) and 1 more symbols, which nothing defines",
                     "error MissingLibrary: c.so needs libgone.so, which is not there "
                     "(1 more like it in this package)",
                     "note MissingLibrary: e.so needs libmpi.so.40, which is not there"}));
}

TEST(Rules, CheckRequirementsAndTheExtrasThatTheyAskFor) {
  FakeImage image;
  image.distribution("app", "1", {"torch>=2.5", "lib[fast]", "pywin32; os_name == 'nt'"});
  image.distribution("lib", "1", {"cython; extra == 'fast'", "pytest; extra == 'test'"});
  image.distribution("torch", "2.4+cpu");
  EXPECT_EQ(findings_of(image, "mi300x"),
            (Strings{"error NoGpuCode: there is no GPU code at all, so nothing can use gfx942",
                     "error WrongTorch: torch 2.4+cpu is built for the CPU alone, so it cannot use gfx942",
                     "error UnmetRequirement: app 1 needs torch>=2.5, but 2.4+cpu is installed",
                     "warning UnmetRequirement: lib 1 needs cython, which is not installed"}));
}

TEST(Rules, ReportAReplacedTorchOncePerLayer) {
  FakeImage image;
  const std::string version_py = kSite + "torch/version.py";
  image.distribution("torch", "2.5+rocm");
  image.text_file(version_py, "__version__ = '2.5+rocm'");
  image.end_layer();

  image.text_file(version_py, "__version__ = '2.5+cu124'");
  image.end_layer("RUN /bin/sh -c pip  install # buildkit");
  image.text_file("/a/site-packages/torch-1.dist-info/METADATA", "Name: torch\nVersion: 1+custom\n");
  image.end_layer();

  // This layer replaces the version in one environment, and the build in another.
  image.remove("/a/site-packages/torch-1.dist-info");
  image.text_file("/a/site-packages/torch-2.dist-info/METADATA", "Name: torch\nVersion: 2\n");
  image.text_file(version_py, "__version__ = '2.5+cpu'");
  EXPECT_EQ(findings_of(image),
            (Strings{"error TorchReplaced: layer 4 replaces torch 1+custom with 2",
                     "warning TorchReplaced: layer 2 (RUN pip install) replaces torch 2.5 "
                     "with another build of it"}));
}

TEST(Rules, SeeFilesThatALaterLayerDeletes) {
  FakeImage image;
  image.text_file("/root/.netrc", "machine host login me password Zq8hunter2");
  image.text_file("/data.py", std::string(2 * kMiB, ' '));
  image.end_layer();
  image.remove("/root");
  image.remove("/data.py");
  EXPECT_EQ(findings_of(image),
            (Strings{"error Credential: /root/.netrc holds a password or a token, in layer 1; "
                     "a later layer deletes or replaces it, but it still ships",
                     "warning DeletedFiles: layer 2 deletes files of earlier layers, "
                     "which still ship: 2.1 MB of waste"}));
}

TEST(Rules, ExcuseOnlyTheBaseFilesThatAStackDoesNotLoad) {
  FakeImage image;
  image.binary("/usr/lib/libunused.so", {.needed = {"libgone.so"}});
  image.binary("/usr/lib/libused.so", {.needed = {"libgone.so"}});
  image.end_layer();
  image.binary("/app", {.needed = {"libused.so"}});
  EXPECT_EQ(findings_of(image, "", ImageOrigin{.base_layers = 1}),
            (Strings{"error MissingLibrary: libused.so needs libgone.so, which is not there",
                     "note MissingLibrary: libunused.so needs libgone.so, which is not there"}));
}

TEST(Waivers, TurnMatchingFindingsIntoNotes) {
  const TempDir directory;
  const fs::path file = directory.path() / "waivers.toml";
  write_file(file, R"(waive = [
    {rule = "A", package = "nv-*", path = "/opt/*.so", containing = "sm_90", reason = " not used "},
    {rule = "C", reason = "stale"},
  ])");
  const auto error = [](const char* rule, const char* message, const char* path, const char* package) {
    return Finding{rule, Severity::Error, message, "remedy", std::nullopt, path, package};
  };
  std::vector<Finding> findings{
      error("A", "no sm_90 code", "/opt/lib/a.so", "nv-a"), error("B", "no sm_90 code", "/opt/a.so", "nv-a"),
      error("A", "no sm_80 code", "/opt/a.so", "nv-a"),     error("A", "no sm_90 code", "/usr/a.so", "nv-a"),
      error("A", "no sm_90 code", "/opt/a.so", "other"),
  };
  Waivers(file).apply(findings);

  Strings severities;
  for (const Finding& finding : findings) severities.push_back(name_of(finding.severity));
  ASSERT_EQ(severities, (Strings{"error", "error", "error", "error", "note", "note"}));
  EXPECT_EQ(findings[4].path, "/opt/lib/a.so");
  EXPECT_EQ(findings[4].remedy, "waived: not used");
  EXPECT_EQ(findings[5].message, "this waiver of C matches no finding");

  write_file(file, "waive = [{rule = 'A', reason = ' '}]");
  EXPECT_THROW(Waivers{file}, Error);
}

Strings describe_changes(const std::vector<Change>& changes) {
  Strings lines;
  for (const Change& change : changes) {
    lines.push_back(change.name + ": " + change.before + " > " + change.after);
  }
  return lines;
}

TEST(Compare, ListsWhatDiffersAndRedactsCredentials) {
  FakeImage before;
  FakeImage after;
  for (FakeImage* image : {&before, &after}) {
    image->text_file("/etc/same", "text");
    image->end_layer("shared");
  }
  before.distribution("kernels", "1");
  before.gpu_library(kSite + "kernels/k.so", "sm_80");
  before.config().env = {"DB_PASSWORD=Zq8hunter2", "SAME=1"};
  after.distribution("kernels", "2");
  after.gpu_library(kSite + "kernels/k.so", "sm_80,sm_90");
  after.symlink("/etc/link", "same");
  after.config().env = {"DB_PASSWORD=x", "EMPTY=", "SAME=1"};
  after.end_layer("new");

  const Difference difference = compare(before.finish(), after.finish());
  EXPECT_EQ(describe_changes(difference.packages), Strings{"kernels (python): 1 > 2"});
  EXPECT_EQ(describe_changes(difference.targets), Strings{"kernels: sm_80 > sm_80, sm_90"});
  EXPECT_EQ(describe_changes(difference.config),
            (Strings{"env DB_PASSWORD: **** > ****", R"(env EMPTY:  > "")"}));
  EXPECT_EQ(describe_changes(difference.paths).at(0), "/etc/link:  > a link to same, 755, 0:0");
  EXPECT_EQ(difference.files.after - difference.files.before, std::string(",sm_90").size());
  EXPECT_EQ(difference.new_layer_bytes, after.finish().layers.at(1).size);
}

}  // namespace
}  // namespace slipway::audit
