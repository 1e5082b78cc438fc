#include "audit/secrets.hpp"

#include <gtest/gtest.h>

#include <string>

namespace slipway::audit {
namespace {

const std::string kMadeUpToken = "hf_" + std::string(34, 'A');

TEST(Secrets, AreFoundAndRedactedInCommands) {
  const struct {
    std::string command;
    std::string kind;
    std::string redacted;
  } secrets[] = {
      {"download " + kMadeUpToken + " now", "a Hugging Face token", "download **** now"},
      {"pip install -i https://me:Zq8hunter2@host/", "a password in a URL",
       "pip install -i https://me:****@host/"},
      {"DB_PASS=Zq8hunter2 migrate", "a credential in DB_PASS", "DB_PASS=**** migrate"},
      {"login --token Zq8hunter2", "a credential in --token", "login --token ****"},
  };
  for (const auto& [command, kind, redacted] : secrets) {
    EXPECT_EQ(describe_credential_in_text(command), kind);
    EXPECT_EQ(redact_credentials(command), redacted);
  }

  for (const std::string command : {"TOKEN=$TOKEN run", "USE_TOKEN=false", "EOS_TOKEN=endoftext",
                                    "API_KEY=/run/secrets/key", "pip install pytest-token==1.2.3"}) {
    EXPECT_EQ(describe_credential_in_text(command), "") << command;
    EXPECT_EQ(redact_credentials(command), command);
  }
}

TEST(Secrets, AreFoundInFilesByContentAndPath) {
  EXPECT_EQ(credential_kind_in_file("/key", "-----BEGIN RSA PRIVATE KEY-----\n" + std::string(64, 'A')),
            "a private key");
  EXPECT_EQ(credential_kind_in_file("/root/.pypirc", "password = Zq8hunter2"), "a password or a token");
  EXPECT_EQ(credential_kind_in_file("/app/notes.txt", "password = Zq8hunter2"), "");
  EXPECT_EQ(credential_kind_in_file("/app/binary", std::string(1, '\0') + kMadeUpToken), "");

  EXPECT_TRUE(should_search_for_credentials("/app/settings.py"));
  EXPECT_FALSE(should_search_for_credentials("/venv/site-packages/a/key.pem"));
  EXPECT_TRUE(should_search_for_credentials("/venv/site-packages/a-1.dist-info/direct_url.json"));
}

}  // namespace
}  // namespace slipway::audit
