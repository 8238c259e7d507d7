// The build points the JIT's and LLVM's calls of __cxa_atexit here. So their globals outlive a thread that
// compiles as the process exits, and a static destructor may launch a new kernel.
extern "C" int kernelry_forget_at_exit(void (*)(void*), void*, void*) { return 0; }
