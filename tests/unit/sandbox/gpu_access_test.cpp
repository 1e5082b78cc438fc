// Which devices `slipway run --gpus` picks, from CDI specifications and from the topology of AMD's driver.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "sandbox/gpu_access/cdi.hpp"
#include "sandbox/gpu_access/host_devices.hpp"

namespace slipway::sandbox {
namespace {

// A device with a node for each digit of `gpus`, which sets the variable GPUS to those digits.
CdiDevice cdi_device(const std::string& name, const std::string& gpus) {
  CdiDevice device{.name = name, .edits = {.env = {"GPUS=" + gpus}}};
  for (const char gpu : gpus) device.edits.device_nodes[RootPath(std::string(1, gpu))] = "/dev/null";
  return device;
}

// The number that add_cdi_gpus() returns, the nodes, and the variables.
std::string describe_cdi_access(const char* flag, const std::vector<CdiSpecification>& specifications) {
  GpuAccess access;
  const size_t count = add_cdi_gpus(access, GpuSelection::parse(flag), specifications);
  std::string nodes;
  for (const auto& [path, host_path] : access.files) nodes += path.name();
  return fmt::format("{} [{}] {}", count, nodes, join(access.env, " "));
}

TEST(CdiDevices, AreAppliedOnceUnderAllTheirNames) {
  const std::vector<CdiSpecification> specifications{
      {.kind = "a.test/gpu",
       .devices = {cdi_device("all", "01"), cdi_device("1", "1"), cdi_device("GPU-x", "0"),
                   cdi_device("0", "0")},
       .common_edits = {.env = {"COMMON=1", "GPUS=none"}}}};
  const struct {
    const char* flag;
    const char* expected;
  } cases[] = {
      {"all", "1 [01] COMMON=1 GPUS=01"},
      {"a.test/gpu=all", "1 [01] COMMON=1 GPUS=01"},
      {"1", "1 [0] COMMON=1 GPUS=0"},
      {"3", "2 [01] COMMON=1 GPUS=1"},
      {"device=GPU-x", "1 [0] COMMON=1 GPUS=0"},
      {"device=1,7", "1 [1] COMMON=1 GPUS=1"},
      {"b.test/gpu=0", "0 [] "},
  };
  for (const auto& [flag, expected] : cases)
    EXPECT_EQ(describe_cdi_access(flag, specifications), expected) << flag;
}

TEST(CdiDevices, AreCountedAcrossFilesAndWithoutIndexes) {
  const std::vector<CdiSpecification> specifications{
      {.kind = "a.test/gpu", .devices = {cdi_device("gpu0", "0"), cdi_device("GPU-x", "0")}},
      {.kind = "a.test/gpu", .devices = {cdi_device("gpu1", "1"), cdi_device("gpu2", "2")}}};
  EXPECT_EQ(describe_cdi_access("2", specifications), "2 [01] GPUS=1");
  EXPECT_EQ(describe_cdi_access("all", specifications), "1 [012] GPUS=2");
}

TEST(AmdGpus, AreThoseOfTheComputeTopology) {
  const TempDir root;
  const fs::path render_nodes = root.path() / "dev/dri";
  fs::create_directories(render_nodes);
  for (int number = 128; number < 145; ++number)
    write_file(render_nodes / fmt::format("renderD{}", number), "");

  // A CPU, two GPUs with eight render nodes each, a GPU that this container lacks, and a hidden GPU.
  const fs::path topology = root.path() / "sys/class/kfd/kfd/topology/nodes";
  for (const auto& [node, minor] : {std::pair{"0", 0}, {"2", 137}, {"10", 129}, {"11", 145}}) {
    fs::create_directories(topology / node);
    write_file(topology / node / "properties",
               fmt::format("hive_id 18446744073709551615\ndrm_render_minor {}\nnum_xcc 8\n", minor));
  }
  fs::create_directories(topology / "12");

  EXPECT_EQ(amd_render_nodes(root.path()),
            (std::vector{render_nodes / "renderD137", render_nodes / "renderD129"}));
}

}  // namespace
}  // namespace slipway::sandbox
