#include "engine/run/run_spec.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace slipway::engine {
namespace {

const Digest kLayer = Digest::of("layer");
const Digest kIdentity = Digest::of("identity");
const store::DiffRef kDiff{
    .encoded_digest = Digest::of("tree"), .encoded_size = 4, .files = Digest::of("files")};

RunSpec spec_with_every_mount() {
  auto base = std::make_shared<image::Image>();
  base->config.diff_ids = {kLayer};
  RunSpec spec{
      .snapshot = store::Snapshot::on_top(store::Snapshot::of_image(base), {.diff = kDiff, .resumed = true}),
      .process = {.args = {"make", "all"},
                  .env = {"A=1"},
                  .directory = RootPath("/src"),
                  .user = "app",
                  .hostname = "box",
                  .network = sandbox::Network::None,
                  .extra_hosts = {{"mirror", "192.0.2.1"}}}};
  const auto add_mount = [&](const decltype(plan::Mount::what)& what) {
    spec.mounts.push_back({.definition = {RootPath("/m"), what}, .files = kDiff, .identity = kIdentity});
  };
  add_mount(plan::BindMount{.writable = true});
  add_mount(plan::CacheMount{.id = "ccache", .sharing = plan::Sharing::Locked, .uid = 0, .mode = 0700});
  add_mount(plan::TmpfsMount{.size = 4096, .writable = false});
  add_mount(plan::SecretMount{.id = "token", .variable = "T", .required = true, .uid = 5, .gid = 6});
  add_mount(plan::SshMount{.id = "git", .required = true, .uid = 7, .gid = 8});
  add_mount(plan::ScriptMount{.content = "echo"});
  return spec;
}

// The stored format of spec_with_every_mount(), field by field. Attempts on disk have this format.
std::string stored_spec() {
  Encoder out;
  out.number(1).digest(kLayer);
  out.number(1).text(store::StepResult{.diff = kDiff, .resumed = true}.encode());
  out.number(2).text("make").text("all").number(1).text("A=1");
  out.text("/src").text("app").text("box").number(1);
  out.number(1).text("mirror").text("192.0.2.1");

  const auto mount = [&](uint64_t kind) -> Encoder& {
    return out.text("/m").text(kDiff.encode()).digest(kIdentity).number(kind);
  };
  out.number(6);
  mount(0).number(1);
  mount(1).text("ccache").number(2).number(0 + 1).number(0).number(0700 + 1).number(1);
  mount(2).number(4096).number(0);
  mount(3).text("token").text("T").number(1).number(5).number(6).number(0400);
  mount(4).text("git").number(7).number(8).number(0600);
  mount(5).text("echo");
  return out.bytes();
}

std::string encoded(const RunSpec& spec) {
  Encoder out;
  spec.encode(out);
  return out.bytes();
}

TEST(RunSpec, KeepsItsStoredFormat) {
  const std::string bytes = stored_spec();
  EXPECT_EQ(encoded(spec_with_every_mount()), bytes);

  Decoder in(bytes);
  const RunSpec decoded = RunSpec::decode(in);
  EXPECT_TRUE(in.is_done());
  EXPECT_EQ(encoded(decoded), bytes);
  EXPECT_EQ(decoded.snapshot->id().hex(), spec_with_every_mount().snapshot->id().hex());
  // `slipway shell` must work even if a secret is no longer available.
  EXPECT_FALSE(std::get<plan::SecretMount>(decoded.mounts.at(3).definition.what).required);
}

bool is_rejected_as_damaged(std::string_view bytes) {
  Decoder in(bytes);
  try {
    RunSpec::decode(in);
    return false;
  } catch (const Error& error) {
    return error.kind() == ErrorKind::DamagedData;
  }
}

TEST(RunSpec, RejectsADamagedRecord) {
  const std::string bytes = stored_spec();
  for (size_t length = 0; length < bytes.size(); ++length) {
    EXPECT_TRUE(is_rejected_as_damaged(bytes.substr(0, length))) << length;
  }

  // The last mount ends with its kind, the length of its script, and "echo".
  std::string unknown_mount_kind = bytes;
  unknown_mount_kind[bytes.rfind("echo") - 2] = 6;
  EXPECT_TRUE(is_rejected_as_damaged(unknown_mount_kind));

  std::string nul_in_path = bytes;
  nul_in_path[bytes.find("/src") + 1] = '\0';
  EXPECT_TRUE(is_rejected_as_damaged(nul_in_path));
}

}  // namespace
}  // namespace slipway::engine
