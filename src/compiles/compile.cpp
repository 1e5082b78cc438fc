// Looks up, verifies and stores the result of one compile.

#include "compiles/compile.hpp"

#include <algorithm>
#include <sstream>
#include <utility>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "compiles/comparison.hpp"
#include "compiles/variables.hpp"

namespace slipway::compiles {
namespace {

// Response files may name each other in a circle.
constexpr unsigned kMostResponseFiles = 64;

// The words only guide the classification of a call, so quotes are dropped and not interpreted.
void append_words(std::vector<std::string>& words, std::string text) {
  std::erase_if(text, [](char letter) { return letter == '"' || letter == '\''; });
  std::istringstream stream(text);
  for (std::string word; stream >> word;) words.push_back(word);
}

}  // namespace

void expand_arguments(Command& command, const FileView& files) {
  command.words = command.args;
  if (command.tool == Tool::Nvcc) {
    for (const char* variable : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
      append_words(command.words, get_variable(command.env, variable).value_or(""));
    }
  }

  unsigned response_files = 0;
  for (size_t i = 1; i < command.words.size() && response_files < kMostResponseFiles; ++i) {
    std::string_view path = command.words[i];
    const bool follows_option = command.words[i - 1] == "--options-file" || command.words[i - 1] == "-optf";
    if (!follows_option && !consume_prefix(path, "@") && !consume_prefix(path, "--options-file=")) continue;
    ++response_files;
    append_words(command.words, files.read(command.absolute(path)));
  }
}

Compile::Compile(Command command, FileView files, FileSummaries& summaries, Service& service)
    : command_(std::move(command)),
      files_(std::move(files)),
      summaries_(summaries),
      service_(service),
      role_(role_of(command_)),
      names_(command_),
      recording_(command_, names_, files_, summaries),
      objection_(objection_to(command_)) {
  if (objection_.empty()) compute_key();
}

// The source's content is an input too. It is in the key as well, so that a key has few results to try.
void Compile::compute_key() {
  bool has_secret = false;
  const auto digest_of = [&](std::vector<std::string> texts) {
    for (std::string& text : texts) {
      has_secret |= summaries_.has_secret(text);
      text = names_.hide(text);
    }
    return KeyHasher("texts").add_all("text", texts).finish();
  };
  Surroundings surroundings(command_, names_, files_, summaries_);
  const auto digest_of_files = [&](const std::vector<std::string>& paths) {
    KeyHasher hash("files");
    for (const std::string& path : paths) {
      const Answer answer = surroundings.answer({.kind = Input::Kind::Content, .name = path});
      has_secret |= answer.has_secret;
      hash.add("path", names_.hide(path)).add("content", answer.value);
    }
    return hash.finish();
  };

  const std::vector<std::string> sources = source_files(command_);
  std::vector<std::string> arguments = command_.args;
  arguments.push_back(command_.directory);
  arguments.push_back(std::to_string(command_.uid));
  if (command_.has_terminal)
    arguments.push_back("terminal " + get_variable(command_.env, "TERM").value_or(""));
  // The length of a path can reach the code, as through sizeof(__FILE__).
  const std::string words = join(command_.words, " ");
  for (const RandomName& name : names_.list()) {
    const bool is_in_code =
        name.kind == RandomName::Kind::Directory && words.find(name.text) != std::string::npos;
    if (is_in_code) arguments.push_back(std::to_string(name.text.size()));
  }

  const KeyParts parts{.subject = digest_of(sources),
                       .compiler = digest_of_files({command_.program}),
                       .arguments = digest_of(arguments),
                       .variables = digest_of(variables_of_tool(command_)),
                       .sources = digest_of_files(sources)};
  if (has_secret) {
    objection_ = kSecretObjection;
    return;
  }

  key_parts_ = parts;
  key_ = KeyHasher("compile 1")
             .add("compiler", parts.compiler)
             .add("arguments", parts.arguments)
             .add("variables", parts.variables)
             .add("sources", parts.sources)
             .finish();
}

// The most recent result is tried first, and its reason is the one that users can make sense of.
void Compile::note_miss(const std::string& reason) {
  if (miss_reason_.empty()) miss_reason_ = reason;
}

bool Compile::is_valid(const Record& record, Surroundings& surroundings) {
  return std::ranges::all_of(record.inputs, [&](const RecordedInput& recorded) {
    const Input input{.kind = recorded.input.kind, .name = names_.reveal(recorded.input.name)};
    const std::string value = surroundings.answer(input).value;
    if (value != recorded.value) note_miss(describe_change(input, recorded.value, value));
    return value == recorded.value;
  });
}

std::optional<Recorded> Compile::fit_to_present(Record record, std::vector<std::string> files) {
  if (files.size() != record.outputs.size()) return std::nullopt;

  const Renaming renaming(record.names, names_.list());
  for (size_t i = 0; i < files.size(); ++i) {
    std::string& path = record.outputs[i].path;
    path = names_.reveal(path);
    if (renaming.apply_to_output(path, files[i])) continue;
    note_miss("an output may hold the name of an earlier temporary directory");
    return std::nullopt;
  }
  for (RecordedInput& recorded : record.inputs) recorded.input.name = names_.reveal(recorded.input.name);
  for (Message& message : record.messages) message.text = renaming.apply_to_text(message.text);
  return Recorded{.record = std::move(record), .files = std::move(files)};
}

std::optional<Recorded> Compile::find() {
  Surroundings surroundings(command_, names_, files_, summaries_);
  for (const Service::Source source : {Service::Source::Store, Service::Source::SharedCaches}) {
    for (const std::string& bytes : service_.find_records(key_, source)) {
      std::optional<Record> record = Record::decode(bytes);
      if (!record || !is_valid(*record, surroundings)) continue;

      std::optional<std::vector<std::string>> files = service_.load_files(key_, Digest::of(bytes));
      if (!files) {
        note_miss("the cached outputs are missing or damaged");
        continue;
      }
      std::optional<Recorded> hit = fit_to_present(std::move(*record), std::move(*files));
      if (hit) return hit;
    }
  }
  return std::nullopt;
}

void Compile::report(Report::Outcome outcome, const std::string& reason, double seconds_saved) {
  service_.report({.outcome = outcome,
                   .role = role_,
                   .reason = reason,
                   .seconds_saved = seconds_saved,
                   .seconds_running = running_time_ ? running_time_->seconds() : 0,
                   .key = key_,
                   .key_parts = key_parts_});
}

void Compile::report_hit(const Recorded& hit) { report(Report::Outcome::Hit, {}, hit.record.seconds); }

void Compile::report_uncached(const std::string& reason) { report(Report::Outcome::Uncached, reason); }

std::optional<std::string> Compile::first_unexpected_output(const Recorded& fresh) const {
  std::map<std::string, std::string_view> cached_files;
  for (size_t i = 0; i < expected_->files.size(); ++i)
    cached_files[expected_->record.outputs[i].path] = expected_->files[i];

  const Renaming renaming(expected_->record.names, names_.list());
  for (size_t i = 0; i < fresh.files.size(); ++i) {
    const std::string path = names_.reveal(fresh.record.outputs[i].path);
    const auto cached = cached_files.extract(path);
    if (!cached || !is_same_output(path, cached.mapped(), fresh.files[i], renaming)) return path;
  }
  if (!cached_files.empty()) return cached_files.begin()->first;
  return std::nullopt;
}

void Compile::finish(double seconds) {
  std::variant<Recorded, std::string> ending = recording_.finish();
  if (const auto* objection = std::get_if<std::string>(&ending)) return report_uncached(*objection);
  auto& fresh = std::get<Recorded>(ending);

  std::optional<std::string> unexpected_output;
  if (expected_) {
    unexpected_output = first_unexpected_output(fresh);
    if (!unexpected_output) return report(Report::Outcome::Verified);
  }

  fresh.record.seconds = seconds;
  Result result{.record = fresh.record.encode(), .files = std::move(fresh.files), .seconds = seconds};
  if (summaries_.has_secret(result.record)) return report_uncached(kSecretObjection);

  // After a mismatch, the fresh result is the newer result in the store, and so is tried before the wrong
  // result.
  service_.add(key_, std::move(result));
  if (unexpected_output) return report(Report::Outcome::Mismatch, *unexpected_output);
  report(Report::Outcome::Miss, miss_reason_);
}

}  // namespace slipway::compiles
