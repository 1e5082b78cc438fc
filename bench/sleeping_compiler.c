// A stand-in for a compiler, which takes time but no processor. Install it under the name "gcc", and call
//
//   gcc -c SOURCE -o OBJECT
//
// The source starts with the number of seconds to sleep. The object gets the source's first line.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int count, char** args) {
  char line[256];
  FILE* source = count == 5 ? fopen(args[2], "r") : NULL;
  if (source == NULL || fgets(line, sizeof line, source) == NULL) {
    fputs("gcc: cannot read the source\n", stderr);
    return 1;
  }

  const double seconds = atof(line);
  struct timespec left = {.tv_sec = (time_t)seconds};
  left.tv_nsec = (long)((seconds - (double)left.tv_sec) * 1e9);
  while (nanosleep(&left, &left) != 0) continue;

  FILE* object = fopen(args[4], "w");
  return object == NULL || fputs(line, object) < 0 || fclose(object) != 0;
}
