//! Gives the shared library its soname, which changes only when the ABI breaks.

fn main() {
    match &*std::env::var("CARGO_CFG_TARGET_OS").unwrap_or_default() {
        "windows" => {}
        "macos" => {
            println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libhapweave.1.dylib")
        }
        _ => println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libhapweave.so.1"),
    }
    println!("cargo::rustc-env=HAPWEAVE_TARGET={}", std::env::var("TARGET").unwrap_or_default());
    println!("cargo::rerun-if-changed=build.rs");
}
