// Turns a compile's system calls into inputs and outputs.

#include "compiles/recording.hpp"

#include <algorithm>
#include <utility>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "compiles/indirect_inputs.hpp"
#include "compiles/library_cache.hpp"
#include "compiles/variables.hpp"

namespace slipway::compiles {
namespace {

// A result passes through memory, and a larger result would take much of a step's memory budget.
constexpr uint64_t kLargestResult = kGiB;

constexpr const char* kClockObjection = "uses __DATE__, __TIME__ or __TIMESTAMP__";

bool is_below(std::string_view path, std::string_view directory) {
  return consume_prefix(path, directory) && (path.empty() || path.starts_with('/'));
}

// Compilers look there for the number of processors, for free memory and for random seeds.
bool is_kernel_path(std::string_view path) {
  if (is_below(path, "/dev/shm") || is_below(path, "/dev/.slipway")) return false;
  return is_below(path, "/proc") || is_below(path, "/sys") || is_below(path, "/dev");
}

bool names_descriptor(std::string_view path) {
  return path.starts_with("/dev/std") || path.find("/fd/") != std::string_view::npos;
}

// make hands out its job slots through this FIFO.
bool is_jobserver(const Command& command, const std::string& path) {
  const auto names_path = [&](const char* variable) {
    return get_variable(command.env, variable).value_or("").find("fifo:" + path) != std::string::npos;
  };
  return names_path("MAKEFLAGS") || names_path("CARGO_MAKEFLAGS");
}

// A listing is noted under the directory's real path.
std::vector<std::string> real_paths_of(const std::vector<std::string>& paths, const FileView& files) {
  std::vector<std::string> real_paths;
  for (const std::string& path : paths) {
    if (const std::optional<FoundFile> file = files.find(path)) real_paths.push_back(file->real_path());
  }
  return real_paths;
}

// Clang has honoured SOURCE_DATE_EPOCH only since version 16.
bool has_fixed_date(const Command& command) {
  return command.tool != Tool::Clang && get_variable(command.env, "SOURCE_DATE_EPOCH");
}

}  // namespace

Recording::Recording(const Command& command, const RandomNames& names, const FileView& files,
                     FileSummaries& summaries)
    : command_(command),
      names_(names),
      files_(files),
      summaries_(summaries),
      irrelevant_listings_(real_paths_of(irrelevant_listings(command), files)),
      surroundings_(command, names, files, summaries) {
  const std::string command_text = join(command.words, " ") + " " + join(variables_of_tool(command), " ");
  weigh(Mentions::in(command_text));

  // nvcc passes its arguments through a shell, which expands variables.
  const bool may_expand = command.tool == Tool::Nvcc && command_text.find('$') != std::string::npos;
  if (may_expand) add_input({.kind = Input::Kind::AllVariables});
}

void Recording::note_access(Access access, const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (objection_.empty()) add_access(access, path);
}

void Recording::note_missing_file(const std::string& path) {
  const std::lock_guard lock(mutex_);
  if (!objection_.empty() || is_own(path)) return;
  if (is_kernel_path(path)) return add_access(Access::Read, path);
  const Answer& answer = inputs_[{.kind = Input::Kind::Content, .name = path}];
  if (!answer.value.empty()) add_objection(path + " changed during the compile");
}

void Recording::note_input(const Input& input) {
  const std::lock_guard lock(mutex_);
  if (objection_.empty() && !is_own(input.name)) add_input(input);
}

void Recording::note_message(const Message& message) {
  const std::lock_guard lock(mutex_);
  if (messages_.empty() || messages_.back().descriptor != message.descriptor) {
    messages_.push_back(message);
  } else {
    messages_.back().text += message.text;
  }
}

void Recording::note_clock_use() {
  if (!has_fixed_date(command_)) spoil(kClockObjection);
}

void Recording::spoil(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  add_objection(reason);
}

void Recording::add_objection(const std::string& reason) {
  if (objection_.empty()) objection_ = reason;
}

// Whether the compile itself has created the file. What the compile reads back from such a file is no input.
bool Recording::is_own(const std::string& path) const {
  return written_.contains(path) || std::ranges::any_of(made_directories_, [&](const std::string& made) {
           return is_below(path, made);
         });
}

void Recording::add_access(Access access, const std::string& path) {
  if (is_kernel_path(path)) {
    const bool is_probe = access == Access::Probe || access == Access::ProbeLink;
    if (!is_probe && names_descriptor(path)) add_objection("opens " + path);
    return;
  }
  if (access == Access::Create) return add_output(path);
  if (is_own(path) || path == kLibraryCachePath) return;

  switch (access) {
    case Access::Read: return add_input({.kind = Input::Kind::Content, .name = path});
    case Access::Probe: return add_input({.kind = Input::Kind::Presence, .name = path});
    case Access::ProbeLink: return add_input({.kind = Input::Kind::Link, .name = path});
    case Access::List:
      if (std::ranges::count(irrelevant_listings_, path) == 0)
        add_input({.kind = Input::Kind::Listing, .name = path});
      return;
    case Access::Append: return add_objection("appends to " + path);
    case Access::Modify: {
      if (is_jobserver(command_, path)) return;
      const std::optional<FoundFile> file = files_.find(path);
      if (file && file->has_content()) add_objection("changes the existing file " + path);
      return add_output(path);
    }
    case Access::Remove:
      if (files_.find(path, FinalLink::Keep)) removed_.insert(path);
      return;
    case Access::MakeDirectory:
      if (files_.find(path)) return add_input({.kind = Input::Kind::Presence, .name = path});
      add_output(path);
      made_directories_.insert(path);
      return;
    case Access::Create: return;
  }
}

void Recording::add_input(const Input& input) {
  if (inputs_.contains(input)) return;
  const Answer& answer = inputs_.emplace(input, surroundings_.answer(input)).first->second;
  if (answer.has_secret) add_objection(kSecretObjection);
  weigh(answer.mentions);
}

// An assembler looks at its old output before replacing that output, which does not change the new output.
void Recording::add_output(const std::string& path) {
  written_.insert(path);
  inputs_.erase({.kind = Input::Kind::Presence, .name = path});
  inputs_.erase({.kind = Input::Kind::Link, .name = path});

  const auto read = inputs_.find({.kind = Input::Kind::Content, .name = path});
  if (read != inputs_.end() && read->second.value.empty()) inputs_.erase(read);
}

void Recording::weigh(const Mentions& mentions) {
  if (mentions.native_processor) add_input({.kind = Input::Kind::Processor});
  if (mentions.any_variable) add_input({.kind = Input::Kind::AllVariables});

  // note_clock_use() misses the clock if TZ names no file, and cannot tell which macro was used.
  const bool has_time_macros = command_.tool != Tool::Rustc && command_.tool != Tool::Ptxas;
  const bool may_use_clock_unseen = get_variable(command_.env, "TZ") || has_fixed_date(command_);
  if (!has_time_macros || !may_use_clock_unseen) return;
  if (mentions.file_time || (mentions.date && !has_fixed_date(command_))) add_objection(kClockObjection);
}

void Recording::add_indirect_inputs(const Recorded& recorded) {
  for (const Input& input : searches_behind(inputs_, command_)) add_input(input);
  for (const Input& input : twins_among(inputs_)) add_input(input);
  if (command_.tool != Tool::Rustc) return;

  std::vector<std::string> dependency_files;
  for (size_t i = 0; i < recorded.files.size(); ++i) {
    if (recorded.record.outputs[i].path.ends_with(".d")) dependency_files.push_back(recorded.files[i]);
  }
  for (const Input& input : variables_of_crate(inputs_, dependency_files, files_)) add_input(input);
}

void Recording::collect_outputs(Recorded& recorded) {
  for (const std::string& path : removed_) {
    if (!written_.contains(path)) add_objection("removes " + path);
  }

  uint64_t total_size = 0;
  for (const std::string& path : written_) {
    const std::optional<FoundFile> file = files_.find(path, FinalLink::Keep);
    if (!file) continue;  // a temporary file
    if (!file->is_regular()) return add_objection("writes " + path + ", which is not a regular file");
    total_size += file->status.st_size;
    if (total_size > kLargestResult) return add_objection("has very large outputs");

    recorded.files.push_back(file->read());
    recorded.record.outputs.push_back(
        {.path = names_.hide(path), .is_executable = (file->status.st_mode & S_IXUSR) != 0});
    if (summaries_.has_secret(recorded.files.back())) add_objection(kSecretObjection);
  }
}

void Recording::collect_inputs(Record& record) {
  for (const auto& [input, answer] : inputs_) {
    const Answer final_answer = surroundings_.answer(input);
    if (final_answer.value != answer.value || final_answer.change_time != answer.change_time) {
      return add_objection(describe_change(input, answer.value, final_answer.value) + " during the compile");
    }
    record.inputs.push_back(
        {.input = {.kind = input.kind, .name = names_.hide(input.name)}, .value = answer.value});
  }
}

std::variant<Recorded, std::string> Recording::finish() {
  const std::lock_guard lock(mutex_);
  if (!objection_.empty()) return objection_;

  Recorded recorded{.record = {.names = names_.list(), .messages = messages_}};
  collect_outputs(recorded);
  if (recorded.files.empty()) add_objection("writes no file");
  add_indirect_inputs(recorded);
  collect_inputs(recorded.record);
  if (!objection_.empty()) return objection_;
  return recorded;
}

}  // namespace slipway::compiles
