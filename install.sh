#!/bin/sh
# Builds hapweave and installs it under PREFIX (default /usr/local), inside DESTDIR if that is set.
#
# Usage: ./install.sh [--minimal] [--debug] [PREFIX]
#
#   --minimal  only the libraries and headers, without file formats, plugins or any C dependency
#   --debug    cargo's dev profile
set -eu

minimal='' profile=release prefix=/usr/local
for argument; do
    case $argument in
    --minimal) minimal=yes ;;
    --debug) profile=debug ;;
    -*) sed -n '2,7s/^# \{0,1\}//p' "$0" >&2 && exit 2 ;;
    *) prefix=$argument ;;
    esac
done
root=${DESTDIR:-}$prefix
mkdir -p "$root/include" "$root/lib/pkgconfig" "$root/lib/cmake/hapweave"
root=$(cd "$root" && pwd)
cd "$(dirname "$0")"

# The minimal libraries have the names of the full ones, so they are built apart.
target=${CARGO_TARGET_DIR:-target}${minimal:+/minimal}
set -- --locked --target-dir "$target"
[ $profile = debug ] || set -- "$@" --release
if [ -n "$minimal" ]; then
    set -- "$@" --package hapweave-c --no-default-features
elif [ $profile = debug ]; then
    # With the examples, the build is that of `cargo test`, and nothing is compiled again.
    set -- "$@" --lib --bins --examples
fi
"${CARGO:-cargo}" build "$@"
built=$target/$profile

# `system` is what a program needs beside the static library.
case $(uname) in
Darwin)
    lib=lib ending=dylib shared=lib/libhapweave.1.dylib link=lib/libhapweave.dylib static=libhapweave.a
    program=hapweave system='-lm' hide=''
    install "$built/libhapweave.dylib" "$root/$shared"
    ln -sf libhapweave.1.dylib "$root/$link"
    ;;
MINGW* | MSYS*)
    lib='' ending=dll shared=bin/hapweave.dll link=lib/hapweave.dll.lib static=hapweave.lib
    program=hapweave.exe system='-lntdll -luserenv -lws2_32 -ldbghelp' hide=''
    mkdir -p "$root/bin"
    install "$built/hapweave.dll" "$root/$shared"
    install -m 644 "$built/hapweave.dll.lib" "$root/$link"
    ;;
*)
    lib=lib ending=so shared=lib/libhapweave.so.1 link=lib/libhapweave.so static=libhapweave.a
    program=hapweave system='-lm -lpthread -ldl' hide=-Wl,--exclude-libs,libhapweave.a
    install "$built/libhapweave.so" "$root/$shared"
    ln -sf libhapweave.so.1 "$root/$link"
    ;;
esac
install -m 644 "$built/$static" "$root/lib"
install -m 644 include/* "$root/include"

version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml | head -n 1)
for template in bindings/c/package/*; do
    case $template in
    *.pc) folder=pkgconfig ;;
    *) folder=cmake/hapweave ;;
    esac
    sed -e "s|@VERSION@|$version|; s|@SHARED@|$shared|; s|@LINK@|$link|; s|@STATIC@|$static|" \
        -e "s|@SYSTEM@|$system|; s|@HIDE@|$hide|" "$template" >"$root/lib/$folder/${template##*/}"
done

if [ -z "$minimal" ]; then
    mkdir -p "$root/bin" "$root/lib/hapweave"
    install "$built/$program" "$root/bin"
    install "$built/${lib}haplotype_clusters.$ending" "$root/lib/hapweave"
    "${CC:-cc}" -O2 -shared -fPIC -fvisibility=hidden -I include plugins/goldman-yang/goldman_yang.c -lm \
        -o "$root/lib/hapweave/${lib}goldman_yang.$ending"
fi
echo "installed hapweave $version in $root"
