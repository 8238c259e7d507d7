#!/usr/bin/env bash
# moved_examples.sh BUILD_FOLDER
# Runs copies of the examples away from the build, where no GPU library can be loaded.
set -euo pipefail
source "$(dirname "$0")/expect.sh"
away=$(mktemp -d)
trap 'rm -rf "$away"' EXIT
mkdir "$away"/{bin,lib,broken,data}
cp "$1"/bin/{custom_kernel,train,kernelry} "$away/bin"
find "$1/lib" -name 'libkernelry.so*' -exec cp -P {} "$away/lib" \;
cd "$away"
# The loader stops at the first file of the name, and an empty one cannot be loaded.
touch broken/lib{cuda,OpenCL,vulkan}.so{,.1} broken/libamdhip64.so{,.6,.7}
export LD_LIBRARY_PATH=$away/broken
unset KERNELRY_DEVICE

expect 0 'cuda +missing.*vulkan +missing.*opencl +missing.*best device is cpu' bin/kernelry devices
expect 0 'on cpu: 12 24 36 48$' bin/custom_kernel
expect 1 'backend_not_available' bin/train --device vulkan
expect 1 'invalid_argument: --epochs' bin/train --epochs 0
expect 1 'bad_file: .*not found' bin/train --data data

# Two plain images of one pixel, then a file that claims a billion.
for part in train t10k; do
  printf '\0\0\10\3\0\0\0\2\0\0\0\1\0\0\0\1\0\377' >data/$part-images-idx3-ubyte
  printf '\0\0\10\1\0\0\0\2\3\7' >data/$part-labels-idx1-ubyte
done
expect 0 'Test accuracy: 100.00%' bin/train --data data --epochs 200
printf '\0\0\10\1\0\0\0\2\3\12' >data/train-labels-idx1-ubyte
expect 1 'index_out_of_range' bin/train --data data
printf '\0\0\10\1\100\0\0\0\3\7' >data/train-labels-idx1-ubyte
expect 1 'bad_file: .*cut short: it claims 1073741824 bytes' bin/train --data data
gzip data/train-labels-idx1-ubyte
expect 1 'bad_file: .*cut short: it claims 1073741824 bytes' bin/train --data data
printf '\0\0\10\11' >data/train-labels-idx1-ubyte
expect 1 'bad_file: .*9 dims, and the most is 8' bin/train --data data

if [[ ! -d /usr/share/datasets/fashion-mnist && ${CI-} != true ]]; then
  echo "Skipped training: dataset-fashion-mnist is not installed."
  exit 77
fi
expect 0 'on cpu.*Test accuracy: (8[89]|9[0-9])\..* 0 fallbacks' bin/train
