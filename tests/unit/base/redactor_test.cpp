#include "base/redactor.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace slipway {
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

// Two letters make secrets that overlap, and that are prefixes of each other.
TEST(Redactor, AgreesWithTryingEverySecretAtEveryByte) {
  std::minstd_rand random(1);
  const auto random_text = [&](size_t size) {
    std::string text;
    while (text.size() < size) text += "ab"[random() / 7 % 2];
    return text;
  };
  for (int round = 0; round < 300; ++round) {
    std::vector<std::string> secrets(1 + random() % 12);
    for (std::string& secret : secrets) secret = random_text(4 + random() % 6);
    const std::string text = random_text(200);

    std::string expected;
    for (size_t at = 0; at < text.size();) {
      size_t longest = 0;
      for (const std::string& secret : secrets) {
        if (text.compare(at, secret.size(), secret) == 0) longest = std::max(longest, secret.size());
      }
      expected += longest > 0 ? "****" : text.substr(at, 1);
      at += std::max<size_t>(longest, 1);
    }

    std::string redacted;
    Redactor redactor(secrets, [&](std::string_view data) { redacted += data; });
    const size_t write_size = 1 + random() % 20;
    for (size_t at = 0; at < text.size(); at += write_size) redactor.write(text.substr(at, write_size));
    redactor.flush();
    ASSERT_EQ(redacted, expected) << round;
  }
}

}  // namespace
}  // namespace slipway
