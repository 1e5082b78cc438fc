#include "cluster/url_credentials.hpp"

#include <gtest/gtest.h>

namespace slipway::cluster {
namespace {

TEST(UrlCredentials, AreReplacedInADockerfile) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"ADD https://me:one@a.test/f https://me:two@a.test/f https://you:one@b.test/ /",
       "ADD https://me:withheld-1@a.test/f https://me:withheld-2@a.test/f https://you:withheld-1@b.test/ /"},
      {"RUN pip install 'git+https://abc:x-oauth-basic@a.test/r@v1'",
       "RUN pip install 'git+https://withheld-1@a.test/r@v1'"},
      {"# was redis://:word@a.test", "# was redis://:withheld-1@a.test"},
      {"RUN curl \"https://a.test/f?v=1&X-Amz-Signature=abc#top\"",
       "RUN curl \"https://a.test/f?v=1&X-Amz-Signature=withheld-1#top\""},
      {"ARG A=word\nARG T=\"$A\" OTHER_T=1\nADD https://me:${T}@a.test/ /",
       "ARG A=withheld-1\nARG T=\"$A\" OTHER_T=1\nADD https://me:${T}@a.test/ /"},
      {"ENV T='a b'\nADD https://$T:x-oauth-basic@a.test/r.git /",
       "ENV T='withheld-1'\nADD https://$T:x-oauth-basic@a.test/r.git /"},
  };
  for (const auto& [text, expected] : cases)
    EXPECT_EQ(mask_url_credentials({text}, {}).text.dockerfile, expected);
}

TEST(UrlCredentials, OrdinaryUrlsStay) {
  for (const char* text :
       {"RUN git clone ssh://git@a.test/r && pip install git+https://a.test/r@v1",
        "ADD https://a.test/r.git?ref=main /", "RUN skopeo inspect docker://debian:12@sha256:00",
        "RUN T=$(cat /run/secrets/t); curl https://me:$T@a.test\r\n"}) {
    const MaskedBuildText masked = mask_url_credentials({text}, {});
    EXPECT_EQ(masked.text.dockerfile, text);
    EXPECT_TRUE(masked.credentials.empty()) << text;
  }
}

TEST(UrlCredentials, AreReplacedInBuildArguments) {
  const BuildText original{"ADD https://me:$T@a.test/ /",
                           {{"INDEX", "https://me:one@b.test"}, {"T", "two"}, {"V", "3"}}};
  const std::map<std::string, std::string> expected{
      {"INDEX", "https://me:withheld-1@b.test"}, {"T", "withheld-2"}, {"V", "3"}};
  EXPECT_EQ(mask_url_credentials(original, {}).text.build_args, expected);
}

}  // namespace
}  // namespace slipway::cluster
