//! Builds the islands for the browser and leaves them where the binary embeds them, so that one
//! `cargo build` or `cargo install` gives a whole program.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

const TARGET: &str = "wasm32-unknown-unknown";

fn main() -> Result<()> {
    for input in [
        "../app/src/islands",
        "../app/src/lib.rs",
        "../app/Cargo.toml",
        "../Cargo.lock",
        "example_runs",
    ] {
        println!("cargo::rerun-if-changed={input}");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let package = out.join("pkg");
    if package.exists() {
        fs::remove_dir_all(&package)?;
    }
    fs::create_dir_all(&package)?;

    let libraries = target_libraries()?;
    // A missing path reruns this script, which is how a target added later is noticed.
    println!("cargo::rerun-if-changed={}", libraries.display());
    if !libraries.is_dir() {
        println!(
            "cargo::warning=building without chart hover and smooth progress; for those, run \
             `rustup target add {TARGET}` and build again"
        );
        return Ok(());
    }
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(build_islands(&out)?)
        .out_name("islands")
        .web(true)?
        .typescript(false)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(&package)
}

fn target_libraries() -> Result<PathBuf> {
    let output = Command::new(env::var("RUSTC")?)
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()?;
    Ok(PathBuf::from(String::from_utf8(output.stdout)?.trim()))
}

fn build_islands(out: &Path) -> Result<PathBuf> {
    // OUT_DIR is <target>/<profile>/build/<package>/out. The outer build locks its own folder, and
    // one beside it serves every profile.
    let folder = out.ancestors().nth(4).context("OUT_DIR is too shallow")?.join("islands");
    let status = Command::new(env::var("CARGO")?)
        .args([
            "rustc",
            "--locked",
            "--package",
            "turnproof-app",
            "--lib",
            "--crate-type",
            "cdylib",
        ])
        .args(["--features", "hydrate", "--profile", "islands", "--target", TARGET])
        .arg("--target-dir")
        .arg(&folder)
        // The outer build's flags and wrappers are meant for the host.
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    ensure!(status.success(), "the islands did not build for {TARGET}");
    Ok(folder.join(TARGET).join("islands/turnproof_app.wasm"))
}
