#!/usr/bin/env bash
# compare_score.sh KERNELRY COMPARE_SCORE FROM_C PLUGIN
# Runs the example from C++ and C, on every device that is here.
set -euo pipefail
source "$(dirname "$0")/expect.sh"
long=$(printf 'AB%.0s' {1..32})

for device in $("$1" devices --json | sed -nE 's/^ *"device": "(.*)",$/\1/p'); do
  export KERNELRY_DEVICE=$device
  expect 0 "0.9611 0.8133, score 0.8724.*0.8400 0.8324, score 0.8354.On $device, with 0 fallbacks" "$2"
  expect 0 ': 1.0000 0.0000, score 0.4000.* 0 fallbacks' "$2" ,A ,
  expect 0 ': 0.993[78] 0.0000, .* 0 fallbacks' "$2" "$long,ABC" "${long%B}C,XYZ"
  expect 0 ': 0.9969 1.0000, .* 0 fallbacks' "$2" "$long,A" "${long}C,A"
  expect 0 '^MARTHA and MARHTA: 0.9611$' "$3" "$4"
  expect 1 'invalid_argument: a record must have one field for each weight' "$2" A,B C
done
[[ ${KERNELRY_DEVICE-} == cpu ]]
expect 1 '^bad_file: .*absent.so' "$3" absent.so
