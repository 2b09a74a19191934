#!/bin/sh
# Fails if a folder's tests are not those that Meson listed when it last configured the build.
#
# usage: check_listing.sh PARENT FOLDER DEPTH PATTERN LISTED...
cd "$1" || exit
present=$(find "$2" -maxdepth "$3" -name "$4")
shift 4
unlisted=$(echo "$present" | grep -vxF "$(printf '%s\n' "$@")") || exit 0
printf 'These would not be run until scripts/build has seen them:\n%s\n' "$unlisted" >&2
exit 1
