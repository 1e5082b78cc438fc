#include "driver/credentials.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>

#include "base/error.hpp"

namespace slipway::driver {
namespace {

std::optional<Error> secret_flag_error(const std::string& flag_value) {
  try {
    SecretSource::parse(flag_value);
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

TEST(SecretSource, SelectsAFileOrAnEnvironmentVariable) {
  ::setenv("TEST_SET_TOKEN", "value", 1);
  ::unsetenv("TEST_UNSET_TOKEN");

  struct Case {
    std::string flag_value;
    std::string id;
    std::string variable;
    std::string file;
  };
  const std::vector<Case> cases = {
      {.flag_value = "id=pip,src=pip.conf", .id = "pip", .file = "pip.conf"},
      {.flag_value = "ID=pip,Source=pip.conf", .id = "pip", .file = "pip.conf"},
      {.flag_value = "id=pip,\"src=a,b\"", .id = "pip", .file = "a,b"},
      {.flag_value = "id=pip,env=TOKEN", .id = "pip", .variable = "TOKEN"},
      {.flag_value = "id=pip,src=pip.conf,env=TOKEN", .id = "pip", .variable = "TOKEN"},
      {.flag_value = "type=env,id=pip,src=TOKEN", .id = "pip", .variable = "TOKEN"},
      {.flag_value = "type=env,id=TEST_UNSET_TOKEN",
       .id = "TEST_UNSET_TOKEN",
       .variable = "TEST_UNSET_TOKEN"},
      // A lone id names an environment variable if that variable is set, and otherwise a file.
      {.flag_value = "id=TEST_SET_TOKEN", .id = "TEST_SET_TOKEN", .variable = "TEST_SET_TOKEN"},
      {.flag_value = "id=TEST_UNSET_TOKEN", .id = "TEST_UNSET_TOKEN", .file = "TEST_UNSET_TOKEN"},
      {.flag_value = "type=file,id=TEST_SET_TOKEN", .id = "TEST_SET_TOKEN", .file = "TEST_SET_TOKEN"},
  };

  for (const Case& expected : cases) {
    SCOPED_TRACE(expected.flag_value);
    const SecretSource secret = SecretSource::parse(expected.flag_value);
    EXPECT_EQ(secret.id, expected.id);
    EXPECT_EQ(secret.variable, expected.variable);
    EXPECT_EQ(secret.file.string(), expected.file);
    EXPECT_EQ(secret.flag_value, expected.flag_value);
  }
}

TEST(SecretSource, RejectsMalformedFlags) {
  for (const char* flag_value :
       {"", "pip", "src=pip.conf", "id=", "id=pip,type=ssh", "id=pip,mode=1", "\"id=pip"}) {
    const std::optional<Error> error = secret_flag_error(flag_value);
    ASSERT_TRUE(error) << flag_value;
    EXPECT_EQ(error->fault(), Fault::Input) << flag_value;
  }
}

TEST(SecretSource, DoesNotRepeatAPastedSecretInTheError) {
  for (const char* flag_value : {"hunter2", "id=pip,hunter2", "id=pip,value=hunter2", "pip=hunter2"}) {
    const Error error = secret_flag_error(flag_value).value();
    const std::string shown_text = error.what() + error.remedy();
    EXPECT_EQ(shown_text.find("hunter2"), std::string::npos) << shown_text;
  }
}

}  // namespace
}  // namespace slipway::driver
