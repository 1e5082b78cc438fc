#include "site/step_settings.hpp"

#include <gtest/gtest.h>

#include <map>

#include "base/text.hpp"

namespace slipway::site {
namespace {

using Texts = std::map<std::string, std::string>;

constexpr const char* kBundle = "/dev/.slipway/ca-bundle.pem";

std::string pem(const std::string& name) {
  return "-----BEGIN CERTIFICATE-----\n" + name + "\n-----END CERTIFICATE-----\n";
}

// What a step with this environment and these files gets from a site that sets everything.
struct Step {
  Step(const std::vector<std::string>& own, const Texts& root) {
    Settings settings;
    settings.ca_certificates = pem("site");
    settings.proxies.http = "http://proxy.test";
    settings.git_mirrors = {{"https://origin.test/", "https://mirror.test/it's/"}};
    settings.python_index = "http://index.test:81/simple";
    const StepSettings result = settings_for_step(settings, own, [&](const RootPath& path) {
      return root.contains(path.str()) ? std::optional(root.at(path.str())) : std::nullopt;
    });
    for (const auto& entry : result.env) env[cut(entry, '=').before] = cut(entry, '=').after.value_or("");
    for (const auto& file : result.files) files[file.name] = file.content;
    insertions = result.insertions;
  }

  Texts env;
  Texts files;
  std::vector<Insertion> insertions;
};

TEST(StepSettings, TheBundleHoldsTheSitesTheImagesAndTheStepsOwnAuthorities) {
  Step step({"PIP_CERT=/own.pem"},
            {{"/etc/pki/tls/certs/ca-bundle.crt", pem("image")}, {"/own.pem", pem("own")}});
  EXPECT_TRUE(step.files["ca-bundle.pem"].ends_with(pem("site") + pem("image") + pem("own")));
  EXPECT_EQ(step.env["PIP_CERT"], kBundle);
  EXPECT_EQ(step.env["PIP_TRUSTED_HOST"], "index.test:81");
}

TEST(StepSettings, WhatTheDockerfileChoseStays) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases = {
      {"SSL_CERT_FILE=/run/secrets/ca", {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "PIP_CERT"}},
      {"CONDA_SSL_VERIFY=false", {"CONDA_SSL_VERIFY", "MAMBA_SSL_VERIFY"}},
      {"HTTP_PROXY=", {"http_proxy", "HTTP_PROXY"}},
      {"PIP_INDEX_URL=https://own.test", {"PIP_INDEX_URL"}},
      {"PIP_CONFIG_FILE=/pip.ini", {"PIP_INDEX_URL"}},
      {"UV_DEFAULT_INDEX=https://own.test", {"UV_INDEX_URL"}},
      {"APT_CONFIG=/run/secrets/apt", {"APT_CONFIG"}},
  };
  const Texts root = {{"/pip.ini", "[global]\nindex_url = https://own.test\n"}};
  for (const auto& [own, untouched] : cases) {
    for (const auto& name : untouched) {
      EXPECT_TRUE(Step({}, root).env.contains(name)) << name;
      EXPECT_FALSE(Step({own}, root).env.contains(name)) << own << " and " << name;
    }
  }
}

TEST(StepSettings, TheStepsOwnConfigurationComesAfterOurs) {
  Step step({"APT_CONFIG=/apt.conf", "GIT_CONFIG_PARAMETERS='a.b=c'"},
            {{"/apt.conf", "Own 1;"}, {"/etc/wgetrc", "tries = 1"}});
  EXPECT_TRUE(step.files["apt.conf"].ends_with("\nOwn 1;"));
  EXPECT_TRUE(step.files["wgetrc"].ends_with("\ntries = 1"));
  EXPECT_EQ(step.env["GIT_CONFIG_PARAMETERS"],
            "'url.https://mirror.test/it'\\''s/.insteadOf=https://origin.test/' 'a.b=c'");
}

TEST(StepSettings, DnfGetsALineInItsMainSection) {
  const Texts cases = {{"# see [main]\n[main]\na=1\n[repo]\n", "# see [main]\n[main]\n@a=1\n[repo]\n"},
                       {"[main]", "[main]\n@"},
                       {"", "\n[main]\n@"},
                       {"[main]\nsslcacert = /own\n", "[main]\nsslcacert = /own\n"}};
  for (const auto& [before, after] : cases) {
    std::string text = before;
    for (const auto& insertion : Step({}, {{"/etc/yum.conf", before}}).insertions) {
      text.insert(insertion.offset, insertion.addition);
    }
    EXPECT_EQ(text, replace_all(after, "@", std::string("sslcacert=") + kBundle + "\n"));
  }
}

}  // namespace
}  // namespace slipway::site
