//! A self-contained HTML page. All text goes through [`escaped`].

use crate::{Column, Table};

const STYLE: &str = "body{font:15px/1.5 system-ui,sans-serif;color:#222;max-width:1000px;margin:2em auto;padding:0 1em}\
h2{margin:1.8em 0 .3em}p{max-width:46em}svg{max-width:100%;height:auto}.scroll{overflow-x:auto}\
.gallery{display:grid;grid-template-columns:repeat(auto-fill,minmax(300px,1fr))}\
table{border-collapse:collapse;font-size:13px;font-variant-numeric:tabular-nums}\
th,td{padding:.2em .6em;border-bottom:1px solid #ddd;text-align:right}.text{text-align:left}th{vertical-align:bottom}";

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub struct Page(String);

impl Page {
    pub fn new(title: &str) -> Self {
        let title = escaped(title);
        Self(format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>{title}</title>\n<style>{STYLE}</style>\n<h1>{title}</h1>\n"
        ))
    }

    pub fn section(&mut self, heading: &str, explanation: &str) {
        self.0 += &format!("<h2>{}</h2>\n", escaped(heading));
        self.paragraph(explanation);
    }

    pub fn paragraph(&mut self, text: &str) {
        self.0 += &format!("<p>{}</p>\n", escaped(text));
    }

    /// Adds a plot, whose text the plotting library has escaped.
    pub fn figure(&mut self, svg: &str) {
        self.0 += svg;
    }

    /// Adds plots side by side.
    pub fn gallery(&mut self, plots: &[String]) {
        self.0 += &format!("<div class=\"gallery\">{}</div>\n", plots.concat());
    }

    pub fn table(&mut self, table: &Table) {
        let row = |tag: &str, text: &dyn Fn(&str, &Column) -> String| {
            let class =
                |column: &Column| if let Column::Text(_) = column { " class=\"text\"" } else { "" };
            let cells = table.columns().iter().map(|(name, column)| {
                format!("<{tag}{}>{}</{tag}>", class(column), escaped(&text(name, column)))
            });
            format!("<tr>{}</tr>\n", cells.collect::<String>())
        };
        self.0 += "<div class=\"scroll\"><table>\n";
        self.0 += &row("th", &|name, _| name.replace('_', " "));
        self.0.extend((0..table.rows()).map(|index| row("td", &|_, column| column.cell(index, 4))));
        self.0 += "</table></div>\n";
    }

    pub fn finish(self) -> String {
        self.0 + "</html>\n"
    }
}
