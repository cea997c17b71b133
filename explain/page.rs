//! One self-contained page with both graphs, each block's code, and its `why`.

use html_escape::encode_safe;

use super::history::History;
use super::picture::{Graph, MARKER};

const TEMPLATE: &str = include_str!("page.html");

pub fn page(history: &History<'_, '_>, graphs: &[Graph; 2]) -> String {
    let title = encode_safe(&format!("@{} for {}", history.definition.name, history.book.target.name)).into_owned();
    let (mut pictures, mut details) = (String::new(), String::new());
    let mut origins = vec![Vec::new(); graphs[1].nodes.len()];
    for (block, homes) in history.homes.iter().enumerate() {
        homes.iter().for_each(|home| origins[home.index()].push(block));
    }
    for graph in graphs {
        let ((drawing, width, height), side) = (graph.drawing(), graph.title);
        let marker = if pictures.is_empty() { MARKER } else { "" };
        pictures += &format!(
            "<section><h2>{side}: {} blocks, {}</h2><svg width=\"{width:.0}\" viewBox=\"0 0 {width:.0} {height:.0}\">{marker}\n{drawing}</svg></section>\n",
            graph.nodes.len(),
            graph.figures
        );
        for (index, node) in graph.nodes.iter().enumerate() {
            let answer = history.answer(node.question, None).to_string();
            let [name, code, answer] = [&node.name, &node.code, &answer].map(encode_safe);
            let (other, twins): (&Graph, Vec<usize>) = match std::ptr::eq(graph, &graphs[0]) {
                true => (&graphs[1], history.homes[index].iter().map(|home| home.index()).collect()),
                false => (&graphs[0], origins[index].clone()),
            };
            let link = |twin: usize| {
                format!("<a href=\"#{}-{twin}\">%{}</a>", other.title, encode_safe(&other.nodes[twin].name))
            };
            let links = if twins.is_empty() {
                "no block".to_owned()
            } else {
                twins.into_iter().map(link).collect::<Vec<_>>().join(", ")
            };
            let source = node
                .source
                .as_ref()
                .map_or_else(String::new, |line| format!("<p data-searched>{}</p>", encode_safe(line)));
            details += &format!(
                "<div id=\"{side}-{index}\" hidden><h2><span data-searched>%{name}</span> {side}</h2>{source}<p>work: {:.0}</p><p>{}: {links}</p><pre data-searched>{code}</pre><h2>why</h2><pre>{answer}</pre></div>\n",
                node.work, other.title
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
