//! Gives the shared library the name that it is installed under, which programs record when they
//! link it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The 1 is `RETICK_ABI_VERSION`.
    let argument = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => "-Wl,-soname,libretick.so.1",
        Ok("macos") => "-Wl,-install_name,@rpath/libretick.1.dylib",
        _ => return,
    };
    println!("cargo::rustc-link-arg-cdylib={argument}");
}
