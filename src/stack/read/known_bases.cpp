// Guesses a base image's versions of Python, glibc and CUDA or ROCm from its name or its Debian suite.

#include "stack/read/known_bases.hpp"

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "base/version.hpp"
#include "image/reference.hpp"

namespace slipway::stack {
namespace {

struct DebianSuite {
  std::string python;
  std::string glibc;
};

const std::map<std::string, DebianSuite> kDebianSuites{
    {"bullseye", {.python = "3.9", .glibc = "2.31"}},
    {"bookworm", {.python = "3.11", .glibc = "2.36"}},
    {"trixie", {.python = "3.13", .glibc = "2.41"}},
    // These suites are still changing. Their glibc is at least this version, and their Python is unknown.
    {"forky", {.glibc = "2.41"}},
    {"testing", {.glibc = "2.41"}},
    {"sid", {.glibc = "2.41"}},
    {"unstable", {.glibc = "2.41"}},
};

// A part of an image's name that reveals its Linux distribution, and the glibc of that distribution.
struct GlibcHint {
  std::string_view name_part;
  const char* glibc;
};

// The first hint that matches is used.
const std::vector<GlibcHint> kGlibcHints{
    {"ubi8", "2.28"},     {"linux8", "2.28"}, {"el8", "2.28"},   {"2_28", "2.28"},     {"20.04", "2.31"},
    {"bullseye", "2.31"}, {"22.04", "2.35"},  {"jammy", "2.35"}, {"bookworm", "2.36"}, {"debian:12", "2.36"},
    {"24.04", "2.39"},    {"noble", "2.39"},  {"ubi10", "2.39"}, {"trixie", "2.41"},
};

// The glibc of RHEL 9 and UBI 9. A guess that is too low rules out some wheels that would work.
// A guess that is too high selects wheels that do not load.
constexpr const char* kDefaultGlibc = "2.34";

bool matches_hint(const std::string& image_name, const GlibcHint& hint) {
  if (image_name.find(hint.name_part) == std::string::npos) return false;

  // NVIDIA's images have tags such as 24.04-py3, in which the number is a date and not a release of Ubuntu.
  const bool is_ubuntu_release = hint.name_part.ends_with(".04");
  return !is_ubuntu_release || image_name.find("ubuntu") != std::string::npos;
}

bool is_toolkit_image(const image::Reference& reference, gpu::Vendor vendor) {
  if (vendor == gpu::Vendor::Amd) return reference.repository().find("rocm/dev-") != std::string::npos;
  return reference.repository().ends_with("nvidia/cuda");
}

}  // namespace

std::string python_of_suite(const std::string& suite) {
  if (const DebianSuite* known_suite = find_entry(kDebianSuites, suite)) return known_suite->python;
  return "";
}

std::string guess_glibc(const Base& base) {
  if (const DebianSuite* suite = find_entry(kDebianSuites, base.bootstrap)) return suite->glibc;

  for (const GlibcHint& hint : kGlibcHints) {
    if (matches_hint(base.image, hint)) return hint.glibc;
  }
  return kDefaultGlibc;
}

std::string guess_toolkit_version(const Base& base, gpu::Vendor vendor) {
  const std::optional<image::Reference> reference = image::Reference::try_parse(base.image);
  if (!reference || !is_toolkit_image(*reference, vendor)) return "";

  std::string version = cut(reference->tag(), '-').before;
  if (!parse_version(version)) return "";
  return version;
}

}  // namespace slipway::stack
