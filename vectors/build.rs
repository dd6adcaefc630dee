//! Embeds the golden vectors anew when a file is added, changed or removed.

fn main() {
    println!("cargo::rerun-if-changed=golden");
}
