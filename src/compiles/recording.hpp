#pragma once

// Collects what a running compile reads and writes, and turns that into a Record when the compile has ended.
//
// The compile is stopped at the start of each system call that names a file, and the call is described to the
// Recording. The call's result is not needed: the Recording looks at the file itself, both then and at the
// end. If the two looks differ, the compile may have seen either state, and is not cached.
// GCC's failed searches for headers do not stop the compile. Their result takes the place of the first look.

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "compiles/record.hpp"

namespace slipway::compiles {

// Why a compile is not cached if a secret of the build is in its command, its inputs or its outputs.
constexpr const char* kSecretObjection = "touches a secret";

// What a system call does with a path.
enum class Access {
  Read,
  Probe,      // asks whether the file exists, as stat does
  ProbeLink,  // the same without following a symlink, as lstat and readlink do
  List,
  Create,  // writes a file from its start
  Modify,  // writes a file, and keeps whatever the file held
  Append,
  Remove,  // also the source of a rename
  MakeDirectory,
};

// A complete compile, with the content of each output.
struct Recorded {
  Record record;
  std::vector<std::string> files;
};

// Thread-safe. The constructor's arguments must outlive the object.
class Recording {
 public:
  Recording(const Command& command, const RandomNames& names, const FileView& files,
            FileSummaries& summaries);

  // `path` is absolute.
  void note_access(Access access, const std::string& path);
  // For a file that the compile has tried to read, and has not found. No first look is needed.
  void note_missing_file(const std::string& path);
  void note_input(const Input& input);
  void note_message(const Message& message);
  // For a preprocessor that has opened a time zone file, which it does only to expand __TIME__ and the like.
  void note_clock_use();
  // Keeps the compile out of the cache. The first reason is the one that users see.
  void spoil(const std::string& reason);

  // Call after the compiler has succeeded. Returns the compile, or why the compile cannot be cached.
  std::variant<Recorded, std::string> finish();

 private:
  // These functions need mutex_ to be locked.
  void add_access(Access access, const std::string& path);
  void add_input(const Input& input);
  void add_output(const std::string& path);
  void add_objection(const std::string& reason);
  void weigh(const Mentions& mentions);
  bool is_own(const std::string& path) const;
  void add_indirect_inputs(const Recorded& recorded);
  void collect_outputs(Recorded& recorded);
  void collect_inputs(Record& record);

  const Command& command_;
  const RandomNames& names_;
  const FileView& files_;
  FileSummaries& summaries_;
  const std::vector<std::string> irrelevant_listings_;

  std::mutex mutex_;  // guards the members below
  Surroundings surroundings_;
  std::map<Input, Answer> inputs_;
  std::set<std::string> written_;
  std::set<std::string> removed_;  // files that existed before the compile
  std::set<std::string> made_directories_;
  std::vector<Message> messages_;
  std::string objection_;
};

}  // namespace slipway::compiles
