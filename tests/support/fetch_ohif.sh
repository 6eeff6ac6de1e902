#!/bin/sh
# Unpacks the prebuilt OHIF viewer from npm into build/ohif, where the browser tests look for it.
set -eu
version=3.13.2
target="$(dirname "$0")/../../build/ohif"

if [ "$(cat "$target/fetched" 2>/dev/null)" != "$version" ]; then
    rm -rf "$target"
    mkdir -p "$target"
    cd "$target"
    archive="$(npm pack --silent "@ohif/app@$version")"
    tar -xzf "$archive" --strip-components=2 --exclude='*.map' package/dist
    rm "$archive"
    echo "$version" > fetched
fi
