#include "sandbox/rootless/identity.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cerrno>
#include <string>

namespace slipway::sandbox {
namespace {

// The real, effective, saved and file system id.
std::string text_of(const IdSet& ids) {
  return fmt::format("{} {} {} {}", ids.real, ids.effective, ids.saved, ids.filesystem);
}

TEST(Identity, SetuidByRootCannotBeUndone) {
  Identity identity;
  EXPECT_EQ(identity.set_id(IdKind::User, kUnchangedId), -EINVAL);
  EXPECT_EQ(identity.set_id(IdKind::Group, 44), 0);
  EXPECT_EQ(identity.set_id(IdKind::User, 1000), 0);

  EXPECT_EQ(identity.set_id(IdKind::User, 0), -EPERM);
  EXPECT_EQ(identity.set_id(IdKind::Group, 0), -EPERM);
  EXPECT_FALSE(identity.set_filesystem_id(IdKind::User, 0));
  EXPECT_EQ(text_of(identity.uids), "1000 1000 1000 1000");
  EXPECT_EQ(text_of(identity.gids), "44 44 44 44");
}

TEST(Identity, SetreuidDoesNotMakeTheSavedIdTheRealId) {
  Identity identity{.uids = {.real = 1, .effective = 2, .saved = 3, .filesystem = 2}};
  EXPECT_EQ(identity.set_real_and_effective_ids(IdKind::User, 3, kUnchangedId), -EPERM);
  EXPECT_EQ(identity.set_real_and_effective_ids(IdKind::User, 2, 3), 0);
  EXPECT_EQ(text_of(identity.uids), "2 3 3 3");
}

TEST(Identity, AnUnprivilegedProcessSwitchesOnlyBetweenItsOwnIds) {
  const Identity initial{.uids = {.real = 1, .effective = 2, .saved = 3, .filesystem = 2}};

  Identity identity = initial;
  EXPECT_EQ(identity.set_real_effective_and_saved_ids(IdKind::User, 3, 1, 9), -EPERM);
  EXPECT_EQ(text_of(identity.uids), "1 2 3 2");
  EXPECT_EQ(identity.set_real_effective_and_saved_ids(IdKind::User, 3, 1, kUnchangedId), 0);
  EXPECT_EQ(text_of(identity.uids), "3 1 3 1");

  identity = initial;
  EXPECT_EQ(identity.set_id(IdKind::User, 3), 0);
  EXPECT_TRUE(identity.set_filesystem_id(IdKind::User, 1));
  EXPECT_EQ(text_of(identity.uids), "1 3 3 1");
}

TEST(Identity, SetreuidUpdatesTheSavedIdAsLinuxDoes) {
  const struct {
    uint32_t real;
    uint32_t effective;
    const char* expected;
  } cases[] = {{kUnchangedId, 1, "1 1 3 1"},
               {kUnchangedId, 9, "1 9 9 9"},
               {9, kUnchangedId, "9 0 0 0"},
               {kUnchangedId, kUnchangedId, "1 0 3 0"}};
  for (const auto& [real, effective, expected] : cases) {
    Identity identity{.uids = {.real = 1, .effective = 0, .saved = 3, .filesystem = 0}};
    EXPECT_EQ(identity.set_real_and_effective_ids(IdKind::User, real, effective), 0);
    EXPECT_EQ(text_of(identity.uids), expected);
  }
}

TEST(Identity, ExecEndsKeptCapabilitiesAndAppliesSetuidBits) {
  Identity identity{.uids = IdSet::all(1000), .keeps_capabilities = true};
  EXPECT_EQ(identity.set_id(IdKind::Group, 44), 0);

  identity.apply_exec(std::nullopt, std::nullopt);
  EXPECT_FALSE(identity.is_privileged());

  identity.apply_exec(/*setuid_owner=*/0, /*setgid_group=*/5);
  EXPECT_EQ(text_of(identity.uids), "1000 0 0 0");
  EXPECT_EQ(text_of(identity.gids), "44 5 5 5");
  EXPECT_TRUE(identity.is_privileged());
}

}  // namespace
}  // namespace slipway::sandbox
