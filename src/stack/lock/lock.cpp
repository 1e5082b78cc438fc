// Small operations on the contents of a lock file, such as finding a package, formatting the package as a pip
// requirement, and merging two locks. A "pin" is the exact version, commit or hash that a lock records for a
// package or for a component (a project that is built for an image).

#include "stack/lock/lock.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace slipway::stack {

std::string PinnedPackage::requirement() const {
  const std::string fragment = directory.empty() ? "" : "#subdirectory=" + directory;
  if (!commit.empty()) return name + " @ git+" + url + "@" + commit + fragment;

  std::string line = url.empty() ? name + "==" + version : name + " @ " + url + fragment;
  for (const std::string& hash : hashes) line += " --hash=sha256:" + hash;
  return line;
}

std::string PinnedPackage::revision() const {
  if (!commit.empty()) return commit;
  if (!version.empty()) return version;
  return join(hashes, " ");
}

const PinnedPackage* Environment::find(const std::string& name) const {
  const auto pin = std::ranges::find(pins, name, &PinnedPackage::name);
  if (pin == pins.end()) return nullptr;
  return &*pin;
}

std::vector<PinnedPackage> Environment::without_wheels() const {
  std::vector<PinnedPackage> source_pins;
  for (const PinnedPackage& pin : pins) {
    if (pin.source) source_pins.push_back(pin);
  }
  return source_pins;
}

std::string LockedComponent::revision() const {
  if (!commit.empty()) return commit;
  if (!version.empty()) return version;
  if (!sha256.empty()) return sha256;
  return source;
}

void Lock::add_missing_entries(const Lock& other) {
  downloads.insert(other.downloads.begin(), other.downloads.end());
  components.insert(other.components.begin(), other.components.end());
  python.insert(other.python.begin(), other.python.end());
  conda.insert(other.conda.begin(), other.conda.end());
}

std::string source_description_of(const Component& component) {
  // The Source of an sdist holds only a version, but the package's name decides what is downloaded too.
  std::string description = component.source.str();
  if (component.source.kind == Source::Kind::Sdist) description += " of " + component.distribution();
  return description;
}

std::string finish_lock_digest(KeyHasher& hasher) {
  // These digests only detect edits, and protect nothing. So 64 bits are enough, and keep the file readable.
  constexpr size_t kDigits = 16;
  return hasher.finish().hex().substr(0, kDigits);
}

}  // namespace slipway::stack
