#include "gpu/target.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace slipway::gpu {
namespace {

struct ParseCase {
  const char* text;
  const char* expected;
};

// Returns the parsed targets, or else the remedy of the error.
std::string parse_or_remedy(const char* text) {
  try {
    std::vector<std::string> names;
    for (const Target& target : parse_targets(text)) names.push_back(target.str());
    return join(names, " ");
  } catch (const Error& error) {
    EXPECT_EQ(error.fault(), Fault::Input) << text;
    return error.remedy();
  }
}

TEST(Target, ParsesProductsTargetsAndLists) {
  const ParseCase cases[] = {
      {"H100", "sm_90"},
      {"rtx-4090", "sm_89"},
      {"a100+PTX", "sm_80+PTX"},
      {"mi300x", "gfx942"},
      {"sm_86 sm-87 sm89 90 12.0", "sm_86 sm_87 sm_89 sm_90 sm_120"},
      {"9.0a,sm_100f", "sm_90a sm_100f"},
      {"compute_75", "sm_75+PTX"},
      {"gfx90a:xnack-:sramecc+", "gfx90a:sramecc+:xnack-"},
      {"h100;a100\t9.0+ptx,,sm_90a\n", "sm_90+PTX sm_80 sm_90a"},
      {"", ""},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(parse_or_remedy(text), expected) << text;
}

TEST(Target, RejectsUnknownNamesWithASuggestion) {
  for (const char* text : {"", "sm_91", "sm_80a", "sm_90f", "1.00", "gfx999", "gfx90a:xnack", "mi300x+ptx",
                           "gfx90a:xnack+:xnack-"}) {
    EXPECT_THROW(Target::parse(text), Error) << text;
  }

  const ParseCase cases[] = {
      {"h10", "did you mean \"h100\"?"},
      {"A100-SXM4-80GB", "did you mean \"a100\"?"},
      {"NVIDIA GeForce RTX 2080 Ti", "give the product alone: \"rtx2080ti\""},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(parse_or_remedy(text), expected) << text;
}

TEST(Target, SaysWhyAToolkitCannotCompileForIt) {
  const struct {
    const char* target;
    const char* version;
    const char* objection;
  } cases[] = {
      {"b200", "12.6.3", "it needs CUDA 12.8 or later"},
      {"b200", "12.8", ""},
      {"b200", "12", ""},
      {"sm_90", "11.8", ""},
      {"sm_90a", "11.8", "it needs CUDA 12.0 or later"},
      {"sm_100a", "12.0", "it needs CUDA 12.8 or later"},
      {"sm_100f", "12.8", "it needs CUDA 12.9 or later"},
      {"v100", "12.9", ""},
      {"v100", "13.0", "CUDA 13.0 dropped it"},
      {"gfx950", "6.2", "it needs ROCm 6.3 or later"},
      {"gfx940", "7", "ROCm 7.0 dropped it"},
      {"b200", "latest", ""},
  };
  for (const auto& [target, version, objection] : cases) {
    EXPECT_EQ(why_toolkit_cannot_compile(Target::parse(target), version).value_or(""), objection)
        << target << " with " << version;
  }
}

TEST(Target, EveryKnownTargetParsesToItself) {
  for (const Vendor vendor : {Vendor::Nvidia, Vendor::Amd}) {
    ASSERT_FALSE(known_targets(vendor).empty());
    for (const Target& target : known_targets(vendor)) {
      EXPECT_TRUE(target.vendor == vendor && Target::parse(target.str()) == target) << target.str();
    }
  }
}

}  // namespace
}  // namespace slipway::gpu
