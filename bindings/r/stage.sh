#!/bin/sh
# Makes the source package, with the Rust sources inside it, in FOLDER or else the working folder.
#
# Usage: stage.sh [FOLDER [OPTIONS OF R CMD build]]
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "${1:-.}"
cd "${1:-.}"
[ $# -eq 0 ] || shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp -R "$root/bindings/r" "$work/hapweave"
(cd "$work/hapweave" && sh ./cleanup && mkdir -p tools)
# Cargo wants every member and target that the manifests name, built or not.
tar -czf "$work/hapweave/tools/hapweave.tar.gz" -C "$root" --exclude=target --exclude='.*_cache' \
    Cargo.toml Cargo.lock LICENSE-APACHE LICENSE-MIT README.md \
    src include bindings/c plugins examples benches tests/plugin
R CMD build "$@" "$work/hapweave"
