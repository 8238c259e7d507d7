# shellcheck shell=bash

# expect STATUS PATTERN COMMAND...
expect() {
  local status=0 output
  output=$("${@:3}" 2>&1) || status=$?
  tail -n 12 <<<"$output"
  [[ $status == "$1" && $output =~ $2 ]] && return
  echo "FAILED: '${*:3}' gave status $status, where $1 and '$2' were expected"
  exit 1
}
