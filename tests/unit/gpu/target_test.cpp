#include "gpu/target.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "gpu/processors.hpp"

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
  for (const char* text : {"",
                           "91",
                           "200",
                           "sm_9",
                           "sm_1000",
                           "sm_090",
                           "sm_90b",
                           "sm_80a",
                           "sm_90f",
                           "1.00",
                           "1.0.0",
                           "gfx94",
                           "gfx110",
                           "gfx94x",
                           "gfx11000",
                           "gfx11-generik",
                           "gfx-generic",
                           "gfx11--generic",
                           "gfx90a:xnack",
                           "mi300x+ptx",
                           "gfx90a:xnack+:xnack-"}) {
    EXPECT_THROW(Target::parse(text), Error) << text;
  }

  const ParseCase cases[] = {
      {"h10", "did you mean \"h100\"?"},
      {"gfx11-generik", "did you mean \"gfx11-generic\"?"},
      {"A100-SXM4-80GB", "did you mean \"a100\"?"},
      {"NVIDIA GeForce RTX 2080 Ti", "give the product alone: \"rtx2080ti\""},
  };
  for (const auto& [text, expected] : cases) EXPECT_EQ(parse_or_remedy(text), expected) << text;
}

TEST(Target, AcceptsAnyWellFormedName) {
  for (const char* text : {"sm_107f", "10.7", "gfx1154", "gfx1170", "gfx1171", "gfx1172", "gfx1250",
                           "gfx1251", "gfx12-5-generic", "gfx9-4-generic:xnack-"}) {
    EXPECT_TRUE(Target::parse(text).is_known()) << text;
  }

  const ParseCase unknown_cases[] = {
      {"sm_91", "sm_91"},   {"13.0a+ptx", "sm_130a+PTX"},         {"compute_140", "sm_140+PTX"},
      {"gfx96c", "gfx96c"}, {"GFX1400:xnack+", "gfx1400:xnack+"}, {"gfx14-2-generic", "gfx14-2-generic"},
  };
  for (const auto& [text, expected] : unknown_cases) {
    const Target target = Target::parse(text);
    EXPECT_EQ(target.str(), expected);
    EXPECT_FALSE(target.is_known()) << text;
    EXPECT_FALSE(why_toolkit_cannot_compile(target, "1.0")) << text;
  }
  EXPECT_TRUE(unknown_target_warning(Target::parse("gfx924"), "").remedy.ends_with("\"?"));
}

TEST(Target, EveryMemberOfAGenericTargetIsKnown) {
  for (const GenericTarget& generic : known_generic_targets()) {
    for (const std::string& member : split(generic.members, ' '))
      ASSERT_TRUE(find_processor(member)) << member;
    EXPECT_FALSE(members_of(Target::parse(generic.name)).empty()) << generic.name;
  }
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
      {"sm_107", "13.3", "it needs CUDA 13.4 or later"},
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
