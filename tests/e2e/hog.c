// hog MEBIBYTES [MILLISECONDS [MEBIBYTES...]]: grows as a compiler does, rests, perhaps grows on, and ends.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int count, char** words) {
  for (int i = 1; i < count; i += 2) {
    for (int left = atoi(words[i]); left > 0; --left) {
      memset(malloc(1 << 20), 1, 1 << 20);
      usleep(1000);
    }
    usleep(1000 * (i + 1 < count ? atoi(words[i + 1]) : 100));
  }
  return 0;
}
