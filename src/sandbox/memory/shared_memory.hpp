#pragma once

// Measures the memory that a build step holds outside its processes' own anonymous pages:
//
//   - files in the container's tmpfs mounts, such as /dev/shm;
//   - "unnamed objects", which no mount shows: memfds, shared anonymous mappings and System V segments.
//
// Each page counts once, however many processes map the page, and also while the page is swapped out.

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/root_path.hpp"
#include "sandbox/container.hpp"

namespace slipway::sandbox {

// Adds up the unnamed objects that a group of processes has open or mapped. All amounts are in bytes.
class UnnamedObjects {
 public:
  // Adds an open memfd. `name` is the target of its link in /proc/PID/fd.
  void add_open_file(const std::string& name, uint64_t inode, uint64_t allocated_size);
  // Adds the mappings in the content of /proc/PID/smaps. Returns whether any maps an unnamed object.
  bool add_mappings(std::string_view smaps);

  uint64_t total() const;

 private:
  struct Object {
    uint64_t allocated_size = 0;  // known only for an open memfd
    uint64_t resident = 0;        // the sum of the mappings' proportional sizes
    uint64_t swapped = 0;
    uint64_t mapped_length = 0;
  };

  bool add_mapping(std::string_view entry);

  std::map<std::pair<std::string, uint64_t>, Object> objects_;  // by name and inode
};

// The shared memory of one step.
class SharedMemory {
 public:
  SharedMemory() = default;
  explicit SharedMemory(const Container& container);

  // Takes a few system calls. `process` must have entered the container's root.
  void measure_tmpfs_mounts(pid_t process);
  // Reads the descriptors of every process, and the page tables of the processes that map shared memory.
  void measure_unnamed_objects(const std::vector<pid_t>& processes);

  // The sum of the latest measurements, in bytes.
  uint64_t total() const { return tmpfs_memory_ + unnamed_memory_; }

 private:
  std::vector<RootPath> tmpfs_mounts_;
  // The processes that mapped an unnamed object at the last measurement. They are read again even if they now
  // show little shared memory, because the object's pages may have been swapped out.
  std::set<pid_t> mapping_processes_;
  uint64_t tmpfs_memory_ = 0;
  uint64_t unnamed_memory_ = 0;
};

}  // namespace slipway::sandbox
