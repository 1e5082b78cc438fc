// holder ACTION NUMBER [ACTION NUMBER...]: holds memory in the ways that real programs do. Sizes are in MiB.
//
//   private SIZE, shared SIZE, sysv SIZE   maps that kind of memory, and fills it
//   memfd SIZE                             fills a memfd without mapping it
//   mapped-memfd SIZE, shm-file SIZE       maps and fills a memfd, or a file in /dev/shm
//   rewrite 0                              writes to every page of the last mapping
//   fork COUNT                             children do the remaining actions, while the parent waits
//   detach 0                               a grandchild, whose parent has exited, does the remaining actions
//   too vfork MILLISECONDS                     a child sleeps in the parent's address space thread 0 a thread
//   does the remaining actions, and the main thread exits sleep MILLISECONDS, spin MILLISECONDS  rests, or
//   uses that much processor time poll MILLISECONDS                      wakes often, as a build server does
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kMiB = 1 << 20 };
static char* mapping;
static size_t mapping_size;

static void fill(char* start, size_t size) {
  if (start == MAP_FAILED) abort();
  mapping = start;
  mapping_size = size;
  for (size_t offset = 0; offset < size; offset += kMiB) {
    memset(start + offset, 1, kMiB);
    usleep(500);
  }
}

static void map_and_fill(int flags, int file, size_t size) {
  if (file >= 0 && ftruncate(file, size) != 0) abort();
  fill(mmap(NULL, size, PROT_READ | PROT_WRITE, flags, file, 0), size);
}

static void write_memfd(int mebibytes) {
  static char block[kMiB];
  const int file = memfd_create("held", 0);
  while (mebibytes-- > 0) {
    if (write(file, block, kMiB) != kMiB) abort();
  }
}

static void spin(int milliseconds) {
  const clock_t end = clock() + (clock_t)milliseconds * CLOCKS_PER_SEC / 1000;
  while (clock() < end) continue;
}

static void poll_for(int milliseconds) {
  for (; milliseconds > 0; milliseconds -= 50) {
    spin(2);
    usleep(48 * 1000);
  }
}

// Returns only in the children.
static void fork_workers(int count) {
  while (count-- > 0) {
    if (fork() == 0) return;
  }
  while (wait(NULL) > 0) continue;
  exit(0);
}

static void detach(void) {
  if (fork() == 0 && fork() != 0) _exit(0);
}

static void sleep_in_vfork(int milliseconds) {
  if (vfork() != 0) return;
  usleep(milliseconds * 1000);
  _exit(0);
}

static void* perform(void* first_word) {
  for (char** words = first_word; words[0] != NULL; words += 2) {
    const char* action = words[0];
    const int number = atoi(words[1]);
    const size_t size = (size_t)number * kMiB;
    if (!strcmp(action, "private")) map_and_fill(MAP_PRIVATE | MAP_ANONYMOUS, -1, size);
    if (!strcmp(action, "shared")) map_and_fill(MAP_SHARED | MAP_ANONYMOUS, -1, size);
    if (!strcmp(action, "sysv")) fill(shmat(shmget(IPC_PRIVATE, size, 0600), NULL, 0), size);
    if (!strcmp(action, "memfd")) write_memfd(number);
    if (!strcmp(action, "mapped-memfd")) map_and_fill(MAP_SHARED, memfd_create("held", 0), size);
    if (!strcmp(action, "shm-file"))
      map_and_fill(MAP_SHARED, open("/dev/shm/held", O_RDWR | O_CREAT, 0600), size);
    if (!strcmp(action, "rewrite")) fill(mapping, mapping_size);
    if (!strcmp(action, "fork")) fork_workers(number);
    if (!strcmp(action, "detach")) detach();
    if (!strcmp(action, "vfork")) sleep_in_vfork(number);
    if (!strcmp(action, "sleep")) usleep(number * 1000);
    if (!strcmp(action, "spin")) spin(number);
    if (!strcmp(action, "poll")) poll_for(number);
    if (!strcmp(action, "thread")) {
      pthread_t thread;
      pthread_create(&thread, NULL, perform, words + 2);
      pthread_exit(NULL);
    }
  }
  exit(0);
}

int main(int count, char** words) {
  if (count % 2 == 0) return 2;
  perform(words + 1);
}
