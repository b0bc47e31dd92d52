//! Gives the shared library its soname, which changes only when the ABI breaks.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libhapweave.so.1");
    }
    println!("cargo::rustc-env=HAPWEAVE_TARGET={}", std::env::var("TARGET").unwrap_or_default());
    println!("cargo::rerun-if-changed=build.rs");
}
