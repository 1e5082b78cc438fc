#include "cluster/job_directory.hpp"

#include <gtest/gtest.h>

#include <chrono>

#include "base/files.hpp"

namespace slipway::cluster {
namespace {

TEST(JobDirectories, ABuildRemovesOnlyWhatItsOwnClusterHasLeft) {
  const TempDir parent;
  const Digest spec = Digest::of("spec");
  const JobDirectories first{.parent = parent.path(), .origin = "first"};
  const JobDirectories second{.parent = parent.path(), .origin = "second"};
  const fs::path path = first.path_for(spec);
  const auto make_directory_of_age = [&](std::chrono::hours age) {
    const JobDirectory directory(path, {}, {});
    fs::last_write_time(path / "variables", fs::file_time_type::clock::now() - age);
  };

  make_directory_of_age(std::chrono::hours(48));
  second.remove_abandoned();
  EXPECT_TRUE(fs::exists(path));
  EXPECT_NE(second.path_for(spec), path);

  // Another login host of the first cluster sees the job, and attaches to the job.
  const JobDirectories other_host{
      .parent = parent.path(), .origin = "other", .active_specs = {short_spec_id(spec)}};
  EXPECT_EQ(other_host.path_for(spec), path);

  first.remove_abandoned();
  EXPECT_FALSE(fs::exists(path));

  make_directory_of_age(std::chrono::days(40));
  second.remove_abandoned();
  EXPECT_FALSE(fs::exists(path));
}

}  // namespace
}  // namespace slipway::cluster
