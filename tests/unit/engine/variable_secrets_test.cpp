#include "engine/run/variable_secrets.hpp"

#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

namespace slipway::engine {
namespace {

TEST(VariableSecrets, AreWholeValuesOrThePasswordsOfUrls) {
  const struct {
    std::string variable;
    std::set<std::string> secrets;
  } cases[] = {
      {"HF_TOKEN=made-up", {"made-up"}},
      {"WANDB_API_KEY=made-up", {"made-up"}},
      {"https_proxy=http://me:made%2Dup@proxy:3128", {"made%2Dup", "made-up"}},
      {"https_proxy=me:made-up@proxy:3128", {"made-up"}},
      {"https_proxy=http://proxy:3128", {}},
      {"CACHE_KEY_PREFIX=main", {}},
      {"HF_TOKEN", {}},
  };
  for (const auto& [variable, expected] : cases) {
    const std::vector<std::string> secrets = secrets_in_variable(variable);
    EXPECT_EQ(std::set<std::string>(secrets.begin(), secrets.end()), expected) << variable;
  }
}

}  // namespace
}  // namespace slipway::engine
