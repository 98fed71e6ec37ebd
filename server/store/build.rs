fn main() {
    // migrate! does not tell cargo about new files.
    println!("cargo::rerun-if-changed=../../migrations");
}
