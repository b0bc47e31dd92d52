//! Imports point one way, as `docs/architecture.md` draws them.

use std::{fs, path::Path};

/// A module may import those of earlier layers, and no other of its own layer.
const LAYERS: [&[&str]; 12] = [
    &["error", "stats"],
    &["context", "params"],
    &["data"],
    &["haplotype"],
    &["model"],
    &["prediction"],
    &["tagging", "calling", "scoring", "ffi"],
    &["plugin"],
    &["registry", "report"],
    &["io"],
    &["jobs"],
    &["bin"],
];

/// These two need nothing of panels, whose methods lie in earlier layers.
const APART: (&[&str], &[&str]) = (&["calling", "scoring"], &["haplotype", "model", "prediction"]);

/// The code of each file under `path`, without its comments and its tests.
fn sources(path: &Path) -> Vec<(String, String)> {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|own| sources(&own.unwrap().path())).collect();
    }
    let Ok(text) = fs::read_to_string(path) else { return Vec::new() };
    let lines = text.lines().take_while(|line| *line != "#[cfg(test)]");
    let code: Vec<_> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
    vec![(path.display().to_string(), code.join("\n"))]
}

/// The first name of each path in the text that follows `crate::`.
fn first_names(text: &str) -> Vec<&str> {
    let name_at = |at: usize| {
        text[at..].trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
    };
    if !text.starts_with('{') {
        return vec![name_at(0)];
    }
    let (mut depth, mut names) = (0, Vec::new());
    for (at, sign) in text.char_indices() {
        depth += i32::from(sign == '{') - i32::from(sign == '}');
        match (depth, sign) {
            (0, _) => break,
            (1, '{' | ',') => names.push(name_at(at + 1)),
            _ => {}
        }
    }
    names
}

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

#[test]
fn imports_point_one_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = fs::read_to_string(root.join("lib.rs")).unwrap();
    let exports: Vec<_> = lib.split("pub use ").filter_map(|own| own.split_once("::")).collect();
    let (mut faults, mut imports) = (Vec::new(), 0);
    for path in fs::read_dir(&root).unwrap().map(|entry| entry.unwrap().path()) {
        let module = path.file_stem().unwrap().to_str().unwrap();
        if module == "lib" {
            continue;
        }
        let layer = layer_of(module).unwrap_or_else(|| panic!("{module} has no layer"));
        for (file, code) in sources(&path) {
            for name in code.split("crate::").skip(1).flat_map(first_names) {
                let exporter = exports.iter().find(|own| first_names(own.1).contains(&name));
                let other = exporter.map_or(name, |own| own.0);
                let Some(other_layer) = layer_of(other).filter(|_| other != module) else {
                    continue;
                };
                imports += 1;
                if other_layer >= layer || (APART.0.contains(&module) && APART.1.contains(&other)) {
                    faults.push(format!("{file} imports {name}"));
                }
            }
            if layer < layer_of("plugin").unwrap()
                && ["fs::", "env::"].iter().any(|own| code.contains(own))
            {
                faults.push(format!("{file} opens a file or reads the environment"));
            }
        }
    }
    assert!(faults.is_empty() && imports > 500, "of {imports} imports: {faults:#?}");
}
