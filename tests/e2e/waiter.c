// waiter asleep|spinning: a large process that ends up waiting for a paused process.
// It takes 100 MiB and creates /ready. It keeps growing until /was-paused exists, and then waits for /small.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void take_mebibytes(size_t count) { memset(malloc(count << 20), 1, count << 20); }

int main(int count, char** words) {
  const int sleeps = count > 1 && strcmp(words[1], "asleep") == 0;
  take_mebibytes(100);
  creat("/ready", 0644);
  for (int grown = 0; grown < 40 && access("/was-paused", F_OK) != 0; ++grown) {
    take_mebibytes(1);
    usleep(100 * 1000);
  }
  while (access("/small", F_OK) != 0) {
    if (sleeps) usleep(50 * 1000);
  }
  return 0;
}
