#include "gpu/code.hpp"

#include <gtest/gtest.h>

namespace slipway::gpu {
namespace {

Code cubin(const char* target) { return {.target = Target::parse(target)}; }
Code ptx(const char* target) { return {.target = Target::parse(target), .form = Code::Form::Ptx}; }
Code amd_code(const char* target) { return {.target = amd_target(target)}; }

TEST(Code, RunsOnlyOnCompatibleGpus) {
  const Code lto{.target = Target::parse("sm_75"), .form = Code::Form::Lto};
  const Code standalone_cubin{.target = {.processor = "sm_100", .variant = Code::kUnknownVariant}};
  const struct {
    Code code;
    const char* gpu;
    const char* verdict;
  } cases[] = {
      {cubin("sm_80"), "sm_80", "native"},
      {cubin("sm_80"), "sm_89", "native"},
      {cubin("sm_86"), "sm_80", "missing"},
      {cubin("sm_80"), "sm_90", "missing"},
      {cubin("sm_90a"), "sm_90", "native"},
      {cubin("sm_100a"), "sm_103", "missing"},
      {cubin("sm_100f"), "sm_103", "native"},
      {cubin("sm_100f"), "sm_120", "missing"},
      {cubin("sm_90"), "gfx942", "missing"},
      {standalone_cubin, "sm_100", "native"},
      {standalone_cubin, "sm_103", "unknown"},
      {standalone_cubin, "sm_120", "missing"},

      {cubin("sm_70"), "xavier", "missing"},
      {cubin("sm_80"), "orin", "unknown"},
      {cubin("sm_87"), "orin", "native"},
      {cubin("sm_87"), "sm_89", "missing"},
      {cubin("sm_100f"), "sm_101", "missing"},
      {ptx("sm_100f"), "sm_101", "missing"},
      {ptx("sm_80"), "orin", "ptx"},
      {cubin("sm_100f"), "sm_107", "native"},
      {cubin("sm_130"), "sm_131", "native"},
      {ptx("sm_120"), "sm_130", "ptx"},

      {ptx("sm_80"), "sm_120", "ptx"},
      {ptx("sm_90"), "sm_89", "missing"},
      {ptx("sm_90a"), "sm_90", "ptx"},
      {ptx("sm_90a"), "sm_100", "missing"},
      {ptx("sm_100f"), "sm_103", "ptx"},
      {ptx("sm_100f"), "sm_120", "missing"},
      {lto, "sm_90", "ptx"},

      {amd_code("gfx90a"), "gfx90a:xnack+", "native"},
      {amd_code("gfx90a"), "gfx942", "missing"},
      {amd_code("gfx90a:sramecc+:xnack-"), "gfx90a", "native"},
      {amd_code("gfx90a:sramecc-"), "gfx90a", "unknown"},
      {amd_code("gfx90a-xnack+"), "gfx90a", "unknown"},
      {amd_code("gfx90a-xnack+"), "gfx90a:xnack+", "native"},
      {amd_code("gfx90a:xnack-"), "gfx90a:xnack+", "missing"},
      {amd_code("gfx9-generic"), "gfx906", "native"},
      {amd_code("gfx9-generic"), "gfx90a", "missing"},
      {amd_code("gfx9-4-generic"), "gfx950", "native"},
      {amd_code("gfx11-generic"), "gfx1154", "native"},
      {amd_code("gfx11-generic"), "gfx1170", "missing"},
      {amd_code("gfx11-7-generic"), "gfx1172", "native"},
      {amd_code("gfx12-generic"), "gfx1250", "missing"},
      {amd_code("gfx12-5-generic"), "gfx1251", "native"},
      {amd_code("gfx11-generic"), "gfx1155", "unknown"},
      {amd_code("gfx11-generic"), "gfx1400", "missing"},
      {amd_code("gfx14-generic"), "gfx1400", "unknown"},
      {amd_code("gfx14-generic"), "gfx14-generic", "native"},
      {amd_code("gfx1400"), "gfx1400", "native"},
      {amd_code("gfx12-generic"), "gfx12-generic", "native"},
      {amd_code("gfx1200"), "gfx12-generic", "missing"},
      {amd_code("gfx11xx"), "gfx1151", "native"},
      {amd_code("gfx110x"), "gfx1151", "missing"},
      {amd_code("amdgcnspirv"), "gfx1201", "ptx"},
  };
  for (const auto& [code, gpu, verdict] : cases) {
    EXPECT_STREQ(name_of(code.on(Target::parse(gpu))), verdict) << code.str() << " on " << gpu;
  }
}

TEST(CodeList, GivesTheBestVerdictAndCountsUnusableBytes) {
  CodeList list;
  list.add(cubin("sm_80"), 100);
  list.add(cubin("sm_80"), 50);
  list.add(ptx("sm_80"), 20);
  list.add(cubin("sm_120"), 3);
  EXPECT_STREQ(name_of(list.on(Target::parse("a100"))), "native");
  EXPECT_STREQ(name_of(list.on(Target::parse("h100"))), "ptx");
  EXPECT_STREQ(name_of(list.on(Target::parse("t4"))), "missing");
  EXPECT_EQ(list.bytes_unusable_on(parse_targets("h100")), 153U);
  EXPECT_EQ(list.bytes_unusable_on(parse_targets("h100,a100")), 3U);
  EXPECT_EQ(list.bytes_unusable_on({}), 173U);

  list.unreadable = Vendor::Nvidia;
  EXPECT_STREQ(name_of(list.on(Target::parse("t4"))), "unknown");
  EXPECT_STREQ(name_of(list.on(Target::parse("mi300x"))), "missing");
  EXPECT_FALSE(list.has(Vendor::Amd));
}

TEST(CodeList, ServesAGenericTargetOnlyWithCodeForEveryMember) {
  const Target generic = Target::parse("gfx9-4-generic");
  CodeList list;
  list.add(amd_code("gfx942"), 10);
  EXPECT_STREQ(name_of(list.on(generic)), "missing");
  EXPECT_EQ(list.bytes_unusable_on({generic}), 0U);
  list.add(amd_code("gfx950"), 10);
  EXPECT_STREQ(name_of(list.on(generic)), "native");
}

TEST(CodeList, BoundsTheNumberOfEntries) {
  CodeList list;
  for (int i = 0; i < 1001; ++i) list.add({.target = amd_target("gfx" + std::to_string(i))}, 1);
  EXPECT_EQ(list.entries.size(), 1000U);
  EXPECT_TRUE(list.unreadable == Vendor::Amd);
}

}  // namespace
}  // namespace slipway::gpu
