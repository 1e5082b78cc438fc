#include "audit/loader.hpp"

#include <gtest/gtest.h>

#include "fake_image.hpp"

namespace slipway::audit {
namespace {

// Where the binary named "main" finds `library`, directly or indirectly. Empty if the library is not found.
std::string path_of_loaded(FakeImage& image, const std::string& library) {
  const Inventory& inventory = image.finish();
  Loader loader(inventory, inventory.variable("LD_LIBRARY_PATH"));
  const Process process = loader.load(*loader.binaries_named("main").at(0));
  const Binary* binary = process.libraries.at(library);
  return binary == nullptr ? "" : binary->path.str();
}

// Puts libx.so into every directory, and then removes the copy that the loader finds until none is found.
Strings search_order(const DynamicInfo& main) {
  FakeImage image;
  image.binary("/app/main", main);
  image.config().env = {"LD_LIBRARY_PATH=relative:/env"};
  image.text_file("/etc/ld.so.conf", "include ld.so.conf.d/*.conf\n/conf # comment\n");
  image.text_file("/etc/ld.so.conf.d/a.conf", "/included\n");
  image.text_file("/etc/ld.so.conf.d/b.disabled", "/disabled\n");
  for (const char* directory :
       {"/app/rpath", "/runpath", "/env", "/relative", "/conf", "/included", "/disabled", "/usr/lib"}) {
    image.binary(std::string(directory) + "/libx.so");
  }

  Strings directories;
  while (true) {
    const std::string path = path_of_loaded(image, "libx.so");
    if (path.empty()) return directories;
    directories.push_back(RootPath(path).parent().str());
    image.remove(path);
  }
}

TEST(Loader, SearchesRpathBeforeLdLibraryPathAndRunpathAfter) {
  EXPECT_EQ(search_order({.needed = {"libx.so"}, .rpath = "$ORIGIN/rpath"}),
            (Strings{"/app/rpath", "/env", "/included", "/conf", "/usr/lib"}));
  EXPECT_EQ(
      search_order({.needed = {"libx.so"}, .rpath = "$ORIGIN/rpath", .runpath = "${ORIGIN}/../runpath"}),
      (Strings{"/env", "/runpath", "/included", "/conf", "/usr/lib"}));
}

TEST(Loader, InheritsRpathButNotRunpath) {
  const auto find_inner = [](const DynamicInfo& main, const DynamicInfo& middle) {
    FakeImage image;
    image.binary("/app/main", main);
    image.binary("/app/lib/libmiddle.so", middle);
    image.binary("/app/lib/libinner.so");
    return path_of_loaded(image, "libinner.so");
  };
  const DynamicInfo main_with_rpath{.needed = {"libmiddle.so"}, .rpath = "$ORIGIN/lib"};
  const DynamicInfo main_with_runpath{.needed = {"libmiddle.so"}, .runpath = "$ORIGIN/lib"};
  EXPECT_EQ(find_inner(main_with_rpath, {.needed = {"libinner.so"}}), "/app/lib/libinner.so");
  EXPECT_EQ(find_inner(main_with_runpath, {.needed = {"libinner.so"}}), "");
  EXPECT_EQ(find_inner(main_with_rpath, {.needed = {"libinner.so"}, .runpath = "/elsewhere"}), "");
}

TEST(Loader, FollowsSymlinksAndSkipsOtherArchitectures) {
  FakeImage image;
  image.binary("/main", {.machine = 1, .needed = {"libx.so.1"}, .rpath = "/loop:/arm"});
  image.symlink("/loop", "loop");
  image.binary("/arm/libx.so.1", {.machine = 2});
  image.symlink("/usr/lib/libx.so.1", "/opt/libx.so.1.2");
  image.binary("/opt/libx.so.1.2", {.machine = 1});
  EXPECT_EQ(path_of_loaded(image, "libx.so.1"), "/opt/libx.so.1.2");
}

TEST(Loader, SkipsLdSoConfLinesWithANulByte) {
  const std::string nul(1, '\0');
  FakeImage image;
  image.binary("/main", {.needed = {"libx.so"}});
  image.text_file("/etc/ld.so.conf", "/damaged" + nul + "\ninclude a" + nul + "b\n/intact\n");
  image.binary("/damaged/libx.so");
  image.binary("/intact/libx.so");
  EXPECT_EQ(path_of_loaded(image, "libx.so"), "/intact/libx.so");
}

TEST(Loader, PrefersWhatTorchHasPreloaded) {
  const auto find_nccl = [](const Strings& needed) {
    FakeImage image;
    image.binary(kSite + "extension/main", {.needed = needed});
    image.binary(kSite + "nvidia/nccl/lib/libnccl.so");
    image.binary("/usr/lib/libnccl.so");
    return path_of_loaded(image, "libnccl.so");
  };
  EXPECT_EQ(find_nccl({"libc10.so", "libnccl.so"}), kSite + "nvidia/nccl/lib/libnccl.so");
  EXPECT_EQ(find_nccl({"libnccl.so"}), "/usr/lib/libnccl.so");
}

}  // namespace
}  // namespace slipway::audit
