//! The headers against their source, and against the ABI that is on record.

use std::{env, fs, process::Command};

use crate::support::{built, compiler, exports, has_program, output_of, source};

const RECORD: &str = "bindings/c/abi.txt";

/// Each header, with its settings and sources.
const HEADERS: [(&str, &str, &[&str]); 2] = [
    ("hapweave.h", "cbindgen.toml", &["src/ffi/status.rs", "bindings/c/src/lib.rs"]),
    ("hapweave_plugin.h", "cbindgen-plugin.toml", &["src/plugin/abi.rs"]),
];

fn rewrites() -> bool {
    env::var_os("HAPWEAVE_WRITE_HEADER").is_some()
}

fn generated((_, settings, sources): (&str, &str, &[&str])) -> String {
    let settings = cbindgen::Config::from_file(source(&format!("bindings/c/{settings}"))).unwrap();
    let builder = cbindgen::Builder::new().with_config(settings);
    let mut text = Vec::new();
    let builder = sources.iter().fold(builder, |builder, file| builder.with_src(source(file)));
    builder.generate().expect("the source parses").write(&mut text);
    String::from_utf8(text).unwrap()
}

/// One line for each thing in a header that a compiled program relies on. A struct's fields, in
/// their order, settle its layout; unless it starts with its size, so does their number.
fn facts(header: &str) -> Vec<String> {
    let code: String = (header.split("/*").enumerate())
        .map(|(index, part)| if index == 0 { part } else { part.split_once("*/").unwrap().1 })
        .collect();
    let is_constant =
        |line: &&str| line.starts_with("#define HPW_") && !line.contains("HPW_ABI_VERSION");
    let mut facts: Vec<_> = code.lines().filter(is_constant).map(String::from).collect();
    let is_code =
        |line: &&str| !["#", "__", "extern \"C\"", "}  //"].iter().any(|own| line.starts_with(own));
    let words: Vec<_> = code.lines().filter(is_code).flat_map(str::split_whitespace).collect();
    let mut open: Option<(String, usize, bool)> = None;
    for statement in words.join(" ").split(';').map(str::trim).filter(|own| !own.is_empty()) {
        let mut statement = statement;
        if let Some((head, field)) = statement.split_once(" { ") {
            let name = head.trim_start_matches("typedef ").to_owned();
            (open, statement) = (Some((name, 0, field == "size_t struct_size")), field);
        }
        match &mut open {
            Some((name, fields, grows)) if statement.starts_with('}') => {
                facts.extend((!*grows).then(|| format!("{name} has {fields} fields")));
                open = None;
            }
            Some((name, fields, _)) => {
                *fields += 1;
                facts.push(format!("{name} field {fields}: {statement}"));
            }
            None => facts.push(statement.to_owned()),
        }
    }
    facts
}

fn current_facts() -> Vec<String> {
    HEADERS.into_iter().flat_map(|header| facts(&generated(header))).collect()
}

#[test]
fn the_headers_are_what_cbindgen_writes() {
    for header in HEADERS {
        let (path, text) = (source(&format!("include/{}", header.0)), generated(header));
        if rewrites() {
            fs::write(&path, &text).unwrap();
        }
        assert!(fs::read_to_string(path).unwrap() == text, "run this with HAPWEAVE_WRITE_HEADER=1");
    }
}

#[test]
fn the_recorded_abi_only_grows() {
    let (record, current) = (fs::read_to_string(source(RECORD)).unwrap(), current_facts());
    let lost: Vec<_> =
        record.lines().filter(|fact| !current.iter().any(|own| own == fact)).collect();
    assert!(lost.is_empty(), "compiled programs rely on these, which changed or went: {lost:#?}");
    let new: Vec<_> =
        current.iter().filter(|fact| !record.lines().any(|own| own == *fact)).collect();
    if rewrites() {
        let added: String = new.iter().map(|fact| format!("{fact}\n")).collect();
        return fs::write(source(RECORD), record + &added).unwrap();
    }
    assert!(new.is_empty(), "record these with HAPWEAVE_WRITE_HEADER=1: {new:#?}");
}

#[test]
fn a_change_to_the_abi_loses_a_fact_and_an_addition_does_not() {
    let header = generated(HEADERS[0]);
    let loses = |from: &str, to: &str| {
        assert!(header.contains(from), "{from}");
        let changed = facts(&header.replacen(from, to, 1));
        facts(&header).iter().any(|fact| !changed.contains(fact))
    };
    assert!(loses("HPW_ERROR_IO 3", "HPW_ERROR_IO 9"));
    assert!(loses("typedef int32_t hpw_type", "typedef int64_t hpw_type"));
    assert!(loses("uint64_t seed;", "uint32_t seed;"));
    assert!(loses("size_t threads;", "size_t cores; size_t threads;"));
    assert!(loses("} hpw_matrix;", "int more; } hpw_matrix;"));
    assert!(loses("void hpw_model_free(", "void hpw_model_drop("));
    assert!(!loses("} hpw_context;", "int more; } hpw_context; void hpw_more(void);"));
}

#[test]
fn the_library_has_its_soname_and_exports_the_header_and_nothing_else() {
    if !has_program("nm") {
        return;
    }
    let exported = |library: &str| exports(&built(library));
    let functions = facts(&generated(HEADERS[0]));
    let functions = functions.iter().filter(|fact| !fact.contains(" field "));
    let names = functions.filter_map(|fact| fact.split_once('(')?.0.split([' ', '*']).next_back());
    assert_eq!(exported("libhapweave.so"), names.map(String::from).collect());
    assert_eq!(exported("libhaplotype_clusters.so"), ["hpw_plugin_query".to_owned()].into());
    let dynamic = output_of(Command::new("readelf").args(["-d", &built("libhapweave.so")]));
    assert!(dynamic.contains("soname: [libhapweave.so.1]"), "{dynamic}");
}

#[test]
fn each_header_is_clean_alone_as_c99_and_cpp17() {
    let languages = [("c", "c"), ("cpp", "c++")];
    let both =
        HEADERS.into_iter().flat_map(|header| languages.map(|language| (header.0, language)));
    for (header, (ending, language)) in both.chain([("hapweave.hpp", languages[1])]) {
        let header = source(&format!("include/{header}"));
        output_of(compiler(ending).args([
            "-fsyntax-only",
            "-include",
            &header,
            "-x",
            language,
            "/dev/null",
        ]));
    }
}

#[test]
fn the_cpp_header_has_every_job() {
    let wrapper = fs::read_to_string(source("include/hapweave.hpp")).unwrap();
    let functions = facts(&generated(HEADERS[0]));
    for name in
        functions.iter().filter_map(|fact| fact.strip_prefix("hpw_status hpw_")?.split('(').next())
    {
        let is_there =
            [format!("hpw_{name}"), format!("JOB({name})")].iter().any(|own| wrapper.contains(own));
        assert!(is_there, "hapweave.hpp lacks hpw_{name}");
    }
}
