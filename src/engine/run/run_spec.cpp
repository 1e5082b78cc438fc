// Serialises a RunSpec: the root file system, process and mounts of a RUN. The spec is saved with each
// execution of the RUN, so that `slipway shell` can start the same container after a failure.
//
// The encoding of a RunSpec is a sequence of fields without tags, so the order of the fields is the format.
// That order is written down once, in the transfer_* functions. Each function encodes when it is given a
// FieldWriter, and decodes when it is given a FieldReader. The two directions thus cannot disagree.
//
// Specs that earlier releases saved must stay readable, so the order must not change.

#include "engine/run/run_spec.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include "base/error.hpp"

namespace slipway::engine {
namespace {

using MountVariant = decltype(plan::Mount::what);

// An integer, a bool or an enum.
template <class T>
concept Scalar = std::is_scalar_v<T>;

// Keeps a damaged length from causing a huge allocation. No real list comes near this limit.
constexpr uint64_t kLongestDecodedList = 1 << 20;

Error damaged_run_spec(const std::string& detail) {
  return Error(Fault::Host, "the record of a RUN is damaged: " + detail).kind(ErrorKind::DamagedData);
}

class FieldWriter {
 public:
  explicit FieldWriter(Encoder& out) : out_(out) {}

  void field(const std::string& text) { out_.text(text); }
  void field(const RootPath& path) { out_.text(path.str()); }
  void field(const Digest& digest) { out_.digest(digest); }
  void field(const store::DiffRef& diff) { out_.text(diff.encode()); }
  void field(const store::StepResult& step) { out_.text(step.encode()); }

  template <Scalar Number>
  void field(Number number) {
    out_.number(static_cast<uint64_t>(number));
  }

  // An unset number is stored as 0, and the number N as N + 1.
  template <Scalar Number>
  void field(const std::optional<Number>& number) {
    out_.number(number ? uint64_t{*number} + 1 : 0);
  }

  template <class Item>
  void length(const std::vector<Item>& items) {
    out_.number(items.size());
  }

  void mount_kind(const MountVariant& mount) { out_.number(mount.index()); }

 private:
  Encoder& out_;
};

class FieldReader {
 public:
  explicit FieldReader(Decoder& in) : in_(in) {}

  void field(std::string& text) { text = in_.text(); }
  void field(Digest& digest) { digest = in_.digest(); }
  void field(store::DiffRef& diff) { diff = store::DiffRef::decode(in_.text()); }
  void field(store::StepResult& step) { step = store::StepResult::decode(in_.text()); }

  void field(RootPath& path) {
    const std::string_view text = in_.text();
    if (text.find('\0') != std::string_view::npos) throw damaged_run_spec("a path holds a NUL byte");
    path = RootPath(text);
  }

  template <Scalar Number>
  void field(Number& number) {
    number = static_cast<Number>(in_.number());
  }

  template <Scalar Number>
  void field(std::optional<Number>& number) {
    const uint64_t stored = in_.number();
    if (stored != 0) number = static_cast<Number>(stored - 1);
  }

  // Resizes the list, so that the caller can read into the items.
  template <class Item>
  void length(std::vector<Item>& items) {
    items.resize(std::min(in_.number(), kLongestDecodedList));
  }

  // Sets the variant to a default mount of the stored kind, so that the caller can read into that mount.
  void mount_kind(MountVariant& mount) {
    // In the order of the variant's alternatives.
    const std::vector<MountVariant> kinds{plan::BindMount(),   plan::CacheMount(), plan::TmpfsMount(),
                                          plan::SecretMount(), plan::SshMount(),   plan::ScriptMount()};
    const uint64_t kind = in_.number();
    if (kind >= kinds.size()) {
      throw damaged_run_spec("the mount kind " + std::to_string(kind) + " is unknown");
    }
    mount = kinds[kind];
  }

 private:
  Decoder& in_;
};

// A snapshot (a base image with the results of steps on top) in the form in which it is stored.
struct StoredSnapshot {
  std::vector<Digest> base_layers;       // the diff ids of the base image
  std::vector<store::StepResult> steps;  // from the bottom up
};

// In each function below, `codec` is a FieldWriter or a FieldReader. The value is const for a FieldWriter.

void transfer_list(auto& codec, auto& items) {
  codec.length(items);
  for (auto& item : items) codec.field(item);
}

void transfer_process(auto& codec, auto& process) {
  transfer_list(codec, process.args);
  transfer_list(codec, process.env);
  codec.field(process.directory);
  codec.field(process.user);
  codec.field(process.hostname);
  codec.field(process.network);
  codec.length(process.extra_hosts);
  for (auto& host : process.extra_hosts) {
    codec.field(host.name);
    codec.field(host.address);
  }
}

void transfer_mount_options(auto& codec, auto& mount) {
  codec.mount_kind(mount);
  if (auto* bind = std::get_if<plan::BindMount>(&mount)) {
    codec.field(bind->writable);
  } else if (auto* cache = std::get_if<plan::CacheMount>(&mount)) {
    codec.field(cache->id);
    codec.field(cache->sharing);
    codec.field(cache->uid);
    codec.field(cache->gid);
    codec.field(cache->mode);
    codec.field(cache->writable);
  } else if (auto* tmpfs = std::get_if<plan::TmpfsMount>(&mount)) {
    codec.field(tmpfs->size);
    codec.field(tmpfs->writable);
  } else if (auto* secret = std::get_if<plan::SecretMount>(&mount)) {
    codec.field(secret->id);
    codec.field(secret->variable);
    codec.field(secret->as_file);
    codec.field(secret->uid);
    codec.field(secret->gid);
    codec.field(secret->mode);
  } else if (auto* ssh = std::get_if<plan::SshMount>(&mount)) {
    codec.field(ssh->id);
    codec.field(ssh->uid);
    codec.field(ssh->gid);
    codec.field(ssh->mode);
  } else if (auto* script = std::get_if<plan::ScriptMount>(&mount)) {
    codec.field(script->content);
  }
}

// `snapshot` stands in for spec.snapshot.
void transfer_spec(auto& codec, auto& snapshot, auto& spec) {
  transfer_list(codec, snapshot.base_layers);
  transfer_list(codec, snapshot.steps);
  transfer_process(codec, spec.process);
  codec.length(spec.mounts);
  for (auto& mount : spec.mounts) {
    codec.field(mount.definition.target);
    codec.field(mount.files);
    codec.field(mount.identity);
    transfer_mount_options(codec, mount.definition.what);
  }
}

StoredSnapshot to_stored_snapshot(const store::SnapshotPtr& snapshot) {
  StoredSnapshot stored;
  if (snapshot->image()) stored.base_layers = snapshot->image()->config.diff_ids;
  for (const store::SnapshotPtr& level : store::chain_of(snapshot)) {
    const bool is_base = !level->parent();
    if (!is_base) stored.steps.push_back({.diff = level->step().diff, .resumed = level->step().resumed});
  }
  return stored;
}

store::SnapshotPtr from_stored_snapshot(StoredSnapshot stored) {
  // The layers' descriptors stay empty, since the layers are never fetched.
  auto base = std::make_shared<image::Image>();
  base->layers.resize(stored.base_layers.size());
  base->config.diff_ids = std::move(stored.base_layers);

  store::SnapshotPtr snapshot = store::Snapshot::of_image(base);
  for (store::StepResult& step : stored.steps) snapshot = store::Snapshot::on_top(snapshot, std::move(step));
  return snapshot;
}

}  // namespace

void RunSpec::encode(Encoder& out) const {
  const StoredSnapshot stored = to_stored_snapshot(snapshot);
  FieldWriter writer(out);
  transfer_spec(writer, stored, *this);
}

RunSpec RunSpec::decode(Decoder& in) {
  RunSpec spec;
  StoredSnapshot stored;
  FieldReader reader(in);
  transfer_spec(reader, stored, spec);
  spec.snapshot = from_stored_snapshot(std::move(stored));
  return spec;
}

}  // namespace slipway::engine
