// From the command line of `slipway build` to a BuildRequest, through the real parser.

#include "cli/build_flags.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/parser.hpp"

namespace slipway::cli {
namespace {

using StringMap = std::map<std::string, std::string>;

// The words of `command_line` are separated by single spaces.
driver::BuildRequest parse_request(const std::string& command_line) {
  BuildFlags flags;
  DeclaredCommand command{.description = {.name = "build"}};
  flags.declare(command.arguments);
  parse_arguments(command, split(command_line, ' '));
  return flags.request();
}

class BuildFlagsTest : public testing::Test {
 protected:
  BuildFlagsTest() {
    ::unsetenv("SOURCE_DATE_EPOCH");
    ::unsetenv("TEST_UNSET");
    ::setenv("TEST_SET", "inherited", 1);
    ::setenv("TEST_EMPTY", "", 1);
  }
};

TEST_F(BuildFlagsTest, WithoutFlagsTheFrontEndChoosesTheDefaults) {
  const driver::BuildRequest request = parse_request("");

  EXPECT_EQ(request.context, ".");
  EXPECT_TRUE(request.plan.targets.empty());
  EXPECT_TRUE(request.outputs.outputs.empty());
  EXPECT_TRUE(request.outputs.uploads_early);
  EXPECT_EQ(request.executor, driver::Executor::Local);
  EXPECT_FALSE(request.layers);
  EXPECT_FALSE(request.audit_gpus);
  EXPECT_FALSE(request.host.memory);
  EXPECT_FALSE(request.outputs.source_date_epoch);
}

TEST_F(BuildFlagsTest, SelectsWhatToBuild) {
  const driver::BuildRequest request = parse_request(
      "-f=ci/Dockerfile --target old --target app --platform linux/arm64 --label a=b=c --label empty "
      "--build-context base=docker-image://debian:12 --no-cache-filter One,two --no-cache-filter three src");

  EXPECT_EQ(request.context, "src");
  EXPECT_EQ(request.file, "ci/Dockerfile");
  EXPECT_EQ(request.plan.main_target(), "app");
  EXPECT_EQ(request.plan.platform.str(), "linux/arm64");
  EXPECT_EQ(request.plan.labels, (StringMap{{"a", "b=c"}, {"empty", ""}}));
  EXPECT_EQ(request.named_contexts, (StringMap{{"base", "docker-image://debian:12"}}));
  EXPECT_EQ(request.plan.no_cache_stages, (std::set<std::string>{"one", "two", "three"}));
}

TEST_F(BuildFlagsTest, AnEmptyValueDoesNotConsumeTheNextWord) {
  const driver::BuildRequest request = parse_request("--target= src");

  EXPECT_TRUE(request.plan.targets.empty());
  EXPECT_EQ(request.context, "src");
}

TEST_F(BuildFlagsTest, ABuildArgumentWithoutAValueComesFromTheEnvironment) {
  const driver::BuildRequest request = parse_request(
      "--build-arg LIST=[a,b] --build-arg TEST_SET --build-arg TEST_EMPTY --build-arg TEST_UNSET");

  EXPECT_EQ(request.plan.build_args,
            (StringMap{{"LIST", "[a,b]"}, {"TEST_SET", "inherited"}, {"TEST_EMPTY", ""}}));
}

TEST_F(BuildFlagsTest, TheBuildArgumentSourceDateEpochOverridesTheEnvironment) {
  ::setenv("SOURCE_DATE_EPOCH", "100", 1);

  EXPECT_EQ(parse_request("").outputs.source_date_epoch, 100);
  EXPECT_EQ(parse_request("--build-arg SOURCE_DATE_EPOCH=200").outputs.source_date_epoch, 200);
}

TEST_F(BuildFlagsTest, ParsesTheHostsLimitsAndCredentials) {
  const driver::HostRequest host = parse_request(
                                       "-m 2GiB --cpus 1.5 --build-env MAX_JOBS=4 --build-env TEST_SET "
                                       "--secret id=pip,src=pip.conf --ssh default")
                                       .host;

  EXPECT_EQ(host.memory, 2 * kGiB);
  EXPECT_EQ(host.cpus, 2U);
  EXPECT_EQ(join(host.build_env, " "), "MAX_JOBS=4 TEST_SET=inherited");
  EXPECT_EQ(host.secrets.at(0).file.string(), "pip.conf");
  EXPECT_EQ(host.ssh.at(0).id, "default");
}

TEST_F(BuildFlagsTest, TheCompileCacheIsOnAndUnverifiedByDefault) {
  EXPECT_TRUE(parse_request("").host.caches_compiles);
  EXPECT_EQ(parse_request("").host.verified_percent, 0);
  EXPECT_TRUE(parse_request("--no-cache").host.caches_compiles);
  EXPECT_FALSE(parse_request("--no-compile-cache").host.caches_compiles);
}

TEST_F(BuildFlagsTest, APercentageMayHaveDecimalsAndAPercentSign) {
  // A worker's command line gives a tiny percentage with an exponent.
  const std::map<std::string, double> cases = {{"0", 0},      {"100", 100}, {"100%", 100},
                                               {"2.5%", 2.5}, {".5", 0.5},  {"1e-05", 0.00001}};
  for (const auto& [text, percent] : cases) {
    EXPECT_EQ(parse_request("--verify-compiles " + text).host.verified_percent, percent) << text;
  }
}

TEST_F(BuildFlagsTest, AcceptsDockersSpellingsOfAddHost) {
  const driver::BuildRequest request =
      parse_request("--add-host a=10.0.0.1,b:10.0.0.2 --add-host c=[::1] --add-host d:host-gateway");

  StringMap addresses;
  for (const HostEntry& entry : request.plan.extra_hosts) addresses[entry.name] = entry.address;
  EXPECT_EQ(addresses, (StringMap{{"a", "10.0.0.1"}, {"b", "10.0.0.2"}, {"c", "::1"}, {"d", "127.0.0.1"}}));
}

TEST_F(BuildFlagsTest, ParsesCachesAndTheTreatmentOfTheResult) {
  const driver::BuildRequest request = parse_request(
      "--cache-from type=local,src=/cache --cache-to type=registry,ref=r.test/cache:1 --executor slurm "
      "-t app:1 --layers packages --max-layer-size 1GB --audit h100");

  EXPECT_EQ(request.caches.from.at(0).directory.string(), "/cache");
  EXPECT_EQ(request.caches.to.at(0).name.value().str(), "r.test/cache:1");
  EXPECT_EQ(request.executor, driver::Executor::Slurm);
  EXPECT_EQ(request.outputs.tags.at(0).familiar(), "app:1");
  EXPECT_EQ(request.layers, driver::LayerMode::ByPackage);
  EXPECT_EQ(request.outputs.layering.max_layer_size, 1'000'000'000U);
  EXPECT_EQ(request.audit_gpus.value().at(0).str(), "sm_90");
  EXPECT_FALSE(request.outputs.uploads_early) << "no layer may be uploaded before the audit";
}

TEST_F(BuildFlagsTest, PushAddsAnOutputUnlessThereIsAnImageOutput) {
  const std::vector<exporter::Output> with_archive =
      parse_request("--push -o type=oci,dest=a.tar").outputs.outputs;
  ASSERT_EQ(with_archive.size(), 2U);
  EXPECT_FALSE(with_archive[0].push);
  EXPECT_TRUE(with_archive[1].push);

  const std::vector<exporter::Output> with_image =
      parse_request("--push -o type=image,name=app").outputs.outputs;
  ASSERT_EQ(with_image.size(), 1U);
  EXPECT_TRUE(with_image[0].push);
}

TEST_F(BuildFlagsTest, AcceptsUnsupportedFlagsThatAskForTheDefault) {
  EXPECT_NO_THROW(parse_request("--provenance=false --sbom=0 --allow network.host --rm --platform local"));
}

TEST_F(BuildFlagsTest, ACacheFlagMayBeEmptyOrListSeveralCaches) {
  const driver::BuildRequest request = parse_request(
      "--cache-from= --cache-from a:1,,b:2 --cache-from type=local,src=/c,type=gha,type=registry,ref=d");

  std::vector<std::string> names;
  for (const cache::Location& location : request.caches.from) names.push_back(location.display_name());
  EXPECT_EQ(join(names, " "), "a:1 b:2 /c d:latest");
  EXPECT_EQ(request.flag_warnings.size(), 1U);
}

TEST_F(BuildFlagsTest, ParsesLimitsAndARepeatedPlatform) {
  const plan::Options options = parse_request(
                                    "--shm-size 2g --ulimit nofile=1 --ulimit nofile=8:9,memlock=-1 "
                                    "--platform linux/arm64 --platform linux/arm64/v8")
                                    .plan;

  EXPECT_EQ(options.limits.shm_size, 2 * kGiB);
  EXPECT_EQ(options.limits.ulimits.at("nofile").str(), "8:9");
  EXPECT_EQ(options.limits.ulimits.at("memlock").str(), "-1:-1");
  EXPECT_EQ(options.platform.str(), "linux/arm64");
}

TEST_F(BuildFlagsTest, AttestationsAreOffUnlessAskedFor) {
  for (const char* off : {"", "--provenance false --sbom=0", "--sbom --attest type=sbom,disabled=true"}) {
    const driver::BuildRequest request = parse_request(off);
    EXPECT_FALSE(request.attestations.provenance || request.attestations.sbom) << off;
    EXPECT_EQ(request.context, ".") << off;
  }

  const driver::BuildRequest bare = parse_request("--provenance --sbom src");
  EXPECT_TRUE(bare.attestations.provenance && bare.attestations.sbom);
  EXPECT_EQ(bare.context, "src");
  EXPECT_EQ(parse_request("--sbom https://a.test/r.git?ref=b").context, "https://a.test/r.git?ref=b");
  EXPECT_EQ(
      parse_request("--provenance builder-id=https://a.test/1").attestations.provenance.value().builder_id,
      "https://a.test/1");
}

TEST_F(BuildFlagsTest, AMalformedFlagIsAnInputErrorWithARemedy) {
  // Each command line, and the text that its error message must contain.
  const StringMap cases = {
      {"--memory lots", "--memory \"lots\" is malformed"},
      {"--memory 32", "too little"},
      {"--cpus 0", "--cpus"},
      {"--cpus 2x", "--cpus"},
      {"--cpus nan", "--cpus"},
      {"--verify-compiles=100.1", "--verify-compiles"},
      {"--verify-compiles=-1", "--verify-compiles"},
      {"--verify-compiles=nan", "--verify-compiles"},
      {"--verify-compiles=%", "--verify-compiles"},
      {"--verify-compiles=5%%", "--verify-compiles"},
      {"--verify-compiles=0,5", "--verify-compiles"},
      {"--verify-compiles 0 --no-compile-cache", "cannot be combined"},
      {"--add-host name", "--add-host"},
      {"--add-host name=example.org", "--add-host"},
      {"--add-host a#b=10.0.0.1", "--add-host"},
      {"--build-arg =value", "--build-arg"},
      {"--build-arg SOURCE_DATE_EPOCH=yesterday", "SOURCE_DATE_EPOCH"},
      {"--build-env TEST_UNSET", "--build-env"},
      {"--build-context base", "--build-context"},
      {"--build-context base=", "--build-context"},
      {"--label =value", "--label"},
      {"--max-layer-size 1KiB", "--max-layer-size"},
      {"--platform linux/amd64,linux/arm64", "several platforms"},
      {"--platform linux/amd64 --platform linux/arm64", "several platforms"},
      {"--cache-to type=regisrty,ref=a", "--cache-to"},
      {"--shm-size big", "--shm-size"},
      {"--ulimit nofile", "--ulimit"},
      {"--ulimit nofile=2:1", "--ulimit"},
      {"--ulimit files=1", "no limit named"},
      {"--annotation a", "--annotation"},
      {"--annotation config:a=b", "not a level"},
      {"--annotation index[linux/amd64]:a=b", "no platform"},
      {"--secret src=token.txt", "--secret"},
      {"--ssh =key", "--ssh"},
      {"--layers files", "--layers"},
      {"--provenance=mode=full", "no mode"},
      {"--provenance=version=v2", "SLSA version"},
      {"--sbom=scanner=x", "--sbom"},
      {"--attest type=vex", "--attest"},
      {"--allow security.insecure", "--allow is not supported"},
      {"--tagg app", "has no option \"--tagg\""},
  };

  for (const auto& [command_line, expected_text] : cases) {
    SCOPED_TRACE(command_line);
    try {
      parse_request(command_line);
      ADD_FAILURE() << "the flag was accepted";
    } catch (const Error& error) {
      EXPECT_EQ(error.fault(), Fault::Input);
      EXPECT_NE(std::string(error.what()).find(expected_text), std::string::npos) << error.what();
      EXPECT_FALSE(error.remedy().empty());
    }
  }
}

}  // namespace
}  // namespace slipway::cli
