#pragma once

// An input is one question that a compile has asked about its files, variables or host, such as "what is in
// this file?". A cached result is valid if each input still gets the answer that the compile got.

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "compiles/command.hpp"
#include "compiles/file_summaries.hpp"
#include "compiles/file_view.hpp"
#include "compiles/random_names.hpp"

namespace slipway::compiles {

struct Input {
  // The numbers are stored in records.
  enum class Kind {
    Content = 0,       // what the file at the path holds
    Presence = 1,      // whether there is a file at the path, and of which type
    Link = 2,          // whether the path is a symlink, and to where
    Listing = 3,       // the names in the directory at the path
    Library = 4,       // where the dynamic loader finds the library of this name
    Program = 5,       // where PATH has the program of this name
    Variable = 6,      // the value of the environment variable of this name
    AllVariables = 7,  // has no name
    Processor = 8,     // the model and the features of this host's processor; has no name
    Twins = 9,  // whether two files count as one for "#pragma once"; the name has both paths, one on a line
  };

  Kind kind;
  std::string name;

  auto operator<=>(const Input&) const = default;
};

struct Answer {
  // Short, and free of random names and of secrets. Empty for something that does not exist.
  std::string value;

  // The members below are not stored.
  Digest content;           // of a file whose content was asked for
  int64_t change_time = 0;  // likewise
  bool has_secret = false;
  Mentions mentions;
};

// Answers the inputs of one compile. The constructor's arguments must outlive the object.
class Surroundings {
 public:
  Surroundings(const Command& command, const RandomNames& names, const FileView& files,
               FileSummaries& summaries)
      : command_(command), names_(names), files_(files), summaries_(summaries) {}

  Answer answer(const Input& input);

 private:
  Answer content_at(const std::string& path) const;
  std::string presence_and_real_path_of(const std::optional<FoundFile>& file) const;
  std::string likeness_of(const std::string& paths) const;
  std::string link_at(const std::string& path) const;
  std::string listing_of(const std::string& path) const;
  std::string search_for_program(const std::string& name) const;
  Answer digest_of_text(std::string_view text) const;

  const Command& command_;
  const RandomNames& names_;
  const FileView& files_;
  FileSummaries& summaries_;
  std::optional<std::string> library_cache_;  // read on first use
};

// Says for users how an input's answer differs from an earlier answer, as in "/src/util.h changed".
std::string describe_change(const Input& input, const std::string& earlier_value, const std::string& value);

}  // namespace slipway::compiles
