//! One self-contained page with both graphs, each block's code, and its `why`.

use html_escape::encode_safe;

use super::history::History;
use super::picture::{Graph, MARKER};

const TEMPLATE: &str = include_str!("page.html");

pub fn page(history: &History<'_, '_>, graphs: &[Graph; 2]) -> String {
    let title = encode_safe(&format!("@{} for {}", history.definition.name, history.book.target.name)).into_owned();
    let (mut pictures, mut details) = (String::new(), String::new());
    for graph in graphs {
        let ((drawing, width, height), side) = (graph.drawing(), graph.title);
        let marker = if pictures.is_empty() { MARKER } else { "" };
        pictures += &format!(
            "<section><h2>{side}: {} blocks</h2><svg width=\"{width:.0}\" viewBox=\"0 0 {width:.0} {height:.0}\">{marker}\n{drawing}</svg></section>\n",
            graph.nodes.len()
        );
        for (index, node) in graph.nodes.iter().enumerate() {
            let answer = history.answer(node.question, None).to_string();
            let [name, code, answer] = [&node.name, &node.code, &answer].map(encode_safe);
            details += &format!(
                "<div id=\"{side}-{index}\" hidden><h2>%{name} {side}</h2><pre>{code}</pre><h2>why</h2><pre>{answer}</pre></div>\n"
            );
        }
    }
    // The template is split once, so that a name which looks like a placeholder stays text.
    let fill = |piece: &'static str| match piece {
        "TITLE" => &title,
        "GRAPHS" => &pictures,
        "DETAILS" => &details,
        text => text,
    };
    TEMPLATE.split('$').map(fill).collect()
}
