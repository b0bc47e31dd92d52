//! The Markdown pages, taken apart.

use std::{fs, path::Path};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::source;

#[derive(Default)]
pub struct Page {
    /// From the top of the checkout.
    pub path: String,
    /// What follows each fence's backticks, and its code.
    pub blocks: Vec<(String, String)>,
    /// The code within the prose.
    pub spans: Vec<String>,
    pub links: Vec<String>,
    /// The headings, as links name them.
    pub anchors: Vec<String>,
    /// The cells of each table, with the header first.
    pub tables: Vec<Vec<Vec<String>>>,
}

impl Page {
    pub fn read(path: &str) -> Self {
        let markdown = fs::read_to_string(source(path)).unwrap();
        let (mut page, mut text) = (Self { path: path.into(), ..Self::default() }, String::new());
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Text(more) => text += &more,
                Event::Code(code) => {
                    text += &code;
                    page.spans.push(code.into_string());
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::CodeBlock(kind)) => {
                    let CodeBlockKind::Fenced(info) = kind else {
                        panic!("{path} has a block without a fence")
                    };
                    page.blocks.push((info.into_string(), String::new()));
                    text.clear();
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.last_mut().unwrap().1 = text.clone(),
                Event::Start(Tag::Heading { .. } | Tag::TableCell) => text.clear(),
                Event::End(TagEnd::Heading(_)) => {
                    let is_dropped = |c: char| !c.is_alphanumeric() && !"-_ ".contains(c);
                    page.anchors
                        .push(text.to_lowercase().replace(is_dropped, "").replace(' ', "-"));
                }
                Event::Start(Tag::Table(_)) => page.tables.push(Vec::new()),
                Event::Start(Tag::TableHead | Tag::TableRow) => {
                    page.tables.last_mut().unwrap().push(Vec::new());
                }
                Event::End(TagEnd::TableCell) => {
                    page.tables.last_mut().unwrap().last_mut().unwrap().push(text.clone());
                }
                _ => {}
            }
        }
        page
    }

    /// Every page of the checkout.
    pub fn all() -> Vec<Self> {
        let (mut folders, mut pages) = (vec![String::new()], Vec::new());
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(source(&folder)).unwrap() {
                let name = entry.unwrap().file_name().to_string_lossy().into_owned();
                let path = format!("{folder}{name}");
                if name.ends_with(".md") {
                    pages.push(Self::read(&path));
                } else if Path::new(&source(&path)).is_dir() && !is_generated(&name) {
                    folders.push(path + "/");
                }
            }
        }
        pages
    }
}

/// Whether a folder of this name holds what tools have made.
pub fn is_generated(name: &str) -> bool {
    name.starts_with('.') || ["target", "corpus", "artifacts", "inst", "results"].contains(&name)
}
