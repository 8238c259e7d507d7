// What Debian's archives of LLVM and glslang ask of glibc, and its version 2.28 lacks. Only a wheel links
// this.
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

#pragma GCC visibility push(hidden)

// Zero is always safe: reference counts are then atomic.
char __libc_single_threaded = 0;

uint32_t arc4random(void) {
  uint32_t number = 0;
  if (getrandom(&number, sizeof number, 0) != sizeof number) abort();
  return number;
}

struct wide_mallinfo {
  size_t arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost;
};

struct wide_mallinfo mallinfo2(void) {
  const struct mallinfo it = mallinfo();
  return (struct wide_mallinfo){it.arena,   it.ordblks, it.smblks,   it.hblks,    it.hblkhd,
                                it.usmblks, it.fsmblks, it.uordblks, it.fordblks, it.keepcost};
}
