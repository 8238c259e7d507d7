#!/usr/bin/env bash
# reference.sh KERNELRY PAGE [--update]
# Checks that what follows the page's "## Reference" heading is what the declarations give, or makes it so.
set -euo pipefail
current=$(sed '/^## Reference$/q' "$2" && "$1" list --markdown)
if [[ ${3-} == --update ]]; then
  echo "$current" >"$2"
elif ! diff "$2" - <<<"$current"; then
  echo "The reference is stale. Run: $0 $1 $2 --update"
  exit 1
fi
