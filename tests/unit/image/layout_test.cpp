#include "image/layout.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "image/documents.hpp"
#include "image/manifest.hpp"
#include "image/selector.hpp"

namespace slipway::image {
namespace {

TEST(Selector, MatchesTagsAndFullNames) {
  const std::vector<ImageNames> images{{"v1"}, {"12", "docker.io/library/debian:12"}, {"app:latest"}};
  struct Case {
    std::string selector;
    size_t expected_position;
  };
  const std::vector<Case> cases{{"v1", 0}, {"12", 1}, {"debian:12", 1}, {"app", 2}, {"latest", 2}, {"", 2}};
  for (const auto& [selector, expected_position] : cases) {
    EXPECT_EQ(select_images(images, selector), std::vector{expected_position}) << selector;
  }

  EXPECT_THROW(select_images(images, "v2"), Error);
  EXPECT_THROW(select_images({{"v1"}, {"v2"}}, ""), Error);
  EXPECT_THROW(select_images({}, ""), Error);
  EXPECT_EQ(select_images({{"v1"}, {"v1"}}, "").size(), 2);
}

TEST(Layout, OpensTheOlderFormatOfDockerSave) {
  const std::string layer = "a layer";
  std::vector<char> buffer;
  const std::string gzipped_layer(compress({}, layer, buffer));
  const Config config{.diff_ids = {Digest::of(layer), Digest::of(layer)}};

  const TempDir directory;
  write_file(directory.path() / "config.json", config.to_json());
  write_file(directory.path() / "first.tar", layer);
  write_file(directory.path() / "second.tar", gzipped_layer);
  write_file(directory.path() / "manifest.json", docker_save_json({.config_path = "config.json",
                                                                   .layer_paths = {"first.tar", "second.tar"},
                                                                   .repo_tags = {"app:1", "app:2"}}));
  EXPECT_TRUE(is_layout(directory.path()));

  const Image image = open_layout(directory.path(), "2", Platform::host());
  EXPECT_EQ(image.manifest.annotations.at(kNameAnnotation), "app:2");
  EXPECT_EQ(image.layers.at(1).media_type, "application/vnd.oci.image.layer.v1.tar+gzip");
  EXPECT_EQ(read_document(*image.blobs, image.config_blob), config.to_json());
  EXPECT_EQ(read_document(*image.blobs, image.layers.at(0)), layer);
  EXPECT_EQ(read_document(*image.blobs, image.layers.at(1)), gzipped_layer);
}

}  // namespace
}  // namespace slipway::image
