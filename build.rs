//! Copies the manual for the module `guide`, with its links and figures as rustdoc needs them.

use std::path::Path;
use std::{env, fs, io};

/// The pages whose examples need a feature.
const FEATURES: [(&str, &str); 2] = [("sampling", "MCMC"), ("saving", "SERDE")];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=docs");
    let out = env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?;
    for entry in fs::read_dir("docs")? {
        let name = entry?.file_name();
        let Some(page) = name.to_str().and_then(|name| name.strip_suffix(".md")) else {
            continue;
        };
        let mut text = relinked(&fs::read_to_string(Path::new("docs").join(&name))?)?;
        let is_off = |feature: &str| env::var_os(format!("CARGO_FEATURE_{feature}")).is_none();
        if FEATURES
            .iter()
            .any(|&(own, feature)| own == page && is_off(feature))
        {
            text = text.replace("```rust", "```rust,ignore");
        }
        fs::write(Path::new(&out).join(&name), text)?;
    }
    Ok(())
}

/// The `text` with links to modules in place of pages, and with each figure in place of its path.
fn relinked(text: &str) -> io::Result<String> {
    let mut pieces = text.split("](");
    let mut all = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (target, rest) = piece.split_at(piece.find(')').unwrap_or(0));
        all += "](";
        if let Some((page, anchor)) = target.split_once(".md") {
            all += &format!("crate::guide::{}{anchor}", page.replace('-', "_"));
        } else if target.ends_with(".svg") {
            all += "data:image/svg+xml,";
            all.extend(
                fs::read(Path::new("docs").join(target))?
                    .into_iter()
                    .map(escaped),
            );
        } else {
            all += target;
        }
        all += rest;
    }
    Ok(all)
}

fn escaped(byte: u8) -> String {
    match byte.is_ascii_alphanumeric() || b".,-=/".contains(&byte) {
        true => char::from(byte).into(),
        false => format!("%{byte:02X}"),
    }
}
