#include "engine/run/redactor.hpp"

#include <gtest/gtest.h>

namespace slipway::engine {
namespace {

TEST(Redactor, FindsSecretsWhereverTheOutputIsCut) {
  const std::string text = "a swordfish, a swordfish-long, second-line, a sword";
  for (size_t at = 0; at <= text.size(); ++at) {
    std::string seen;
    Redactor redactor({"swordfish\n", "swordfish-long", "first-line\nsecond-line", "a"},
                      [&](std::string_view data) { seen += data; });
    redactor.write(text.substr(0, at));
    redactor.write(text.substr(at));
    redactor.flush();
    EXPECT_EQ(seen, "a ****, a ****, ****, a sword") << at;
  }
}

}  // namespace
}  // namespace slipway::engine
