#include "doctor/obstacles.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/capability.h>

#include <cerrno>
#include <string>
#include <vector>

namespace slipway::doctor {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> requests_for(const Evidence& evidence) {
  std::vector<std::string> requests;
  for (const Obstacle& obstacle : find_obstacles(evidence)) requests.push_back(obstacle.admin_request);
  return requests;
}

TEST(Obstacles, SettingsThatRefuseNothingAreNotNamed) {
  const Confinement confined{.has_seccomp_filter = true, .apparmor_profile = "own", .is_proc_masked = true};
  EXPECT_THAT(requests_for({.confinement = confined}), IsEmpty());
  EXPECT_THAT(requests_for({.confinement = confined, .refusals = {{Operation::MountProc, EPERM}}}),
              ElementsAre(HasSubstr("systempaths=unconfined")));
}

TEST(Obstacles, AllOfDockersDefaultsAreNamedAtOnce) {
  const Evidence evidence{.confinement = {.has_seccomp_filter = true,
                                          .apparmor_profile = "docker-default",
                                          .is_proc_masked = true},
                          .refusals = {{Operation::CreateNamespaces, EPERM}},
                          .seccomp_refuses_user_namespaces = true};
  EXPECT_THAT(requests_for(evidence),
              ElementsAre(HasSubstr("seccomp=unconfined"), HasSubstr("apparmor=unconfined"),
                          HasSubstr("systempaths=unconfined")));
}

TEST(Obstacles, AppArmorIsToldFromSeccompByTheErrno) {
  Evidence evidence{
      .confinement = {.is_real_root = true, .has_seccomp_filter = true, .apparmor_profile = "own"},
      .refusals = {{Operation::Mount, EACCES}}};
  EXPECT_THAT(requests_for(evidence), ElementsAre(HasSubstr("apparmor=unconfined")));
  evidence.refusals = {{Operation::PivotRoot, EPERM}};
  EXPECT_THAT(requests_for(evidence), ElementsAre(HasSubstr("seccomp=unconfined")));
}

TEST(Obstacles, ASysctlIsNotBlamedOnAFilter) {
  const Confinement filtered{.has_seccomp_filter = true};
  EXPECT_THAT(requests_for({.confinement = filtered,
                            .refusals = {{Operation::CreateNamespaces, EPERM}},
                            .sysctl_request = "set it"}),
              ElementsAre("set it"));
  EXPECT_THAT(requests_for({.confinement = filtered,
                            .refusals = {{Operation::MapIds, EACCES}, {Operation::SetHostname, EPERM}},
                            .apparmor_restricts_user_namespaces = true}),
              ElementsAre(HasSubstr("apparmor_restrict_unprivileged_userns")));
}

TEST(Obstacles, AnUnexplainedRefusalIsStillReported) {
  EXPECT_THAT(requests_for({.refusals = {{Operation::Mount, EINVAL}}}), ElementsAre(HasSubstr("pivot_root")));
  EXPECT_THAT(requests_for({.refusals = {{Operation::Mount, EACCES}}}), ElementsAre(HasSubstr("SELinux")));
}

TEST(Obstacles, OnlyRealRootNeedsCapabilities) {
  EXPECT_THAT(missing_capabilities({}), IsEmpty());
  const uint64_t all_but_two = ~((uint64_t{1} << CAP_CHOWN) | (uint64_t{1} << CAP_SETUID));
  EXPECT_EQ(capabilities_request(missing_capabilities({.is_real_root = true, .capabilities = all_but_two})),
            "start the container with --cap-add=CHOWN --cap-add=SETUID");
}

}  // namespace
}  // namespace slipway::doctor
