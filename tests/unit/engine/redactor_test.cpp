#include "engine/run/redactor.hpp"

#include <gtest/gtest.h>

namespace slipway::engine {
namespace {

TEST(Redactor, FindsSecretsWhereverTheOutputIsCut) {
  const std::string text = "a swordfish, a swordfish-long, second-line, a sword";
  for (size_t cut_at = 0; cut_at <= text.size(); ++cut_at) {
    std::string redacted;
    Redactor redactor({"swordfish\n", "swordfish-long", "first-line\nsecond-line", "a"},
                      [&](std::string_view data) { redacted += data; });
    redactor.write(text.substr(0, cut_at));
    redactor.write(text.substr(cut_at));
    redactor.flush();
    EXPECT_EQ(redacted, "a ****, a ****, ****, a sword") << cut_at;
  }
}

}  // namespace
}  // namespace slipway::engine
