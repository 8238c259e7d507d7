# For kernel_files_test.cpp: files as a Windows editor saves them, which git might change if it held them.
set(folder "${CMAKE_CURRENT_BINARY_DIR}/mes noyaux à moi")
string(ASCII 239 187 191 mark)
file(CONFIGURE OUTPUT "${folder}/en tête.kr" NEWLINE_STYLE CRLF CONTENT "${mark}#define VALUE \\\n 7 // × 1\n")
file(CONFIGURE OUTPUT "${folder}/déjà vu.kr" NEWLINE_STYLE CRLF
  CONTENT "${mark}#include \"en tête.kr\"\n// naïve\nkernel fill(out T y[]) { y[0] = VALUE; }\n")
kernelry_add_kernels(kernelry_tests MODULE saved FILES "${folder}/déjà vu.kr" HEADERS "${folder}/en tête.kr"
  WORKGROUP_SIZE 1)
