#include "sandbox/supervisor/protocol.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>

namespace slipway::sandbox {
namespace {

TEST(SupervisorProtocol, CarriesEveryFieldOfARequest) {
  const std::string binary("\xff\0\xfe", 3);
  const SupervisorRequest sent{
      .base_directory = "/base",
      .staging_directory = "stage",
      .overlays = {{.mount_point = "stage/root", .options = "lowerdir=a"}},
      .files = {{.path = "stage/0", .file = {.content = binary, .mode = 0400, .uid = 1, .gid = 2}}},
      .mounts = {{.target = "/t", .source = "/s", .tmpfs_size = 3, .writable = true, .is_user_volume = true}},
      .args = {"echo", binary},
      .file_to_print = "/file",
      .env = {"A=1"},
      .working_directory = "/work",
      .user = {.uid = 4, .gid = 5, .groups = {6}},
      .hostname = "host",
      .is_offline = true,
      .is_attached = true,
      .has_terminal = true,
      .owner_table = "owners"};
  const SupervisorRequest received = SupervisorRequest::decode(sent.encode());

  const auto& [mount_point, options] = received.overlays.at(0);
  const auto& [path, file] = received.files.at(0);
  const SupervisorRequest::Mount& mount = received.mounts.at(0);
  EXPECT_EQ(received.base_directory + " " + received.staging_directory, "/base stage");
  EXPECT_EQ(mount_point + " " + options + " " + path, "stage/root lowerdir=a stage/0");
  EXPECT_TRUE(file.content == binary && file.mode == 0400 && file.uid == 1 && file.gid == 2);
  EXPECT_TRUE(mount.target == "/t" && mount.source == "/s" && mount.tmpfs_size == 3);
  EXPECT_TRUE(mount.writable && mount.is_user_volume);
  EXPECT_TRUE(received.args == sent.args && received.env == sent.env);
  EXPECT_EQ(received.file_to_print + " " + received.working_directory, "/file /work");
  EXPECT_TRUE(received.user.uid == 4 && received.user.gid == 5 && received.user.groups == sent.user.groups);
  EXPECT_EQ(received.hostname + " " + received.owner_table, "host owners");
  EXPECT_TRUE(received.is_offline && received.is_attached && received.has_terminal);
}

TEST(SupervisorProtocol, UsesTheFirstReport) {
  const std::string failure =
      SupervisorReport{.fault = 1, .cause = "cannot start", .remedy = "check"}.encode();
  const std::string success = SupervisorReport{.largest_process_peak = uint64_t{1} << 40}.encode();

  const SupervisorReport report = SupervisorReport::decode(failure + success);
  EXPECT_EQ(report.fault, 1);
  EXPECT_EQ(report.cause + "; " + report.remedy, "cannot start; check");
  EXPECT_EQ(SupervisorReport::decode(success).largest_process_peak, uint64_t{1} << 40);
  EXPECT_EQ(SupervisorReport::decode("").fault, 0);

  EXPECT_EQ(shell_exit_status(W_EXITCODE(3, 0)), 3);
  EXPECT_EQ(shell_exit_status(W_EXITCODE(0, SIGKILL)), 137);
}

}  // namespace
}  // namespace slipway::sandbox
