//! A function's graph before and after, as SVG and as DOT.

use html_escape::encode_safe;

use super::history::History;
use super::layers::{Frame, arrange};
use super::why::Question;
use crate::engine::rounds::measure::measure;
use crate::frontend::cfg::uniformity::{Joins, Uniformity};
use crate::frontend::cfg::{Cfg, Nesting, PerBlock, Tokens, per_block};
use crate::frontend::diagnostic::Error;
use crate::frontend::dsl::target::{Price, Weights};
use crate::frontend::ir::{BlockId, Body, Effects, Exit};
use crate::frontend::llvm::Writer;
use crate::frontend::places::source_line;

const MAX_BLOCKS: usize = 1000;
const CHARACTER_WIDTH: f64 = 7.8;
const SHOWN_NAME: usize = 28;
/// The fills of convergence regions, by depth.
const REGION_FILLS: [&str; 4] = ["#ffffff", "#dbeafe", "#bfdbfe", "#93c5fd"];
/// The fills of the other blocks, by their work as a share of the busiest block's in either graph.
const HEAT: [(f64, &str); 4] = [(0.5, "#f97316"), (0.15, "#fdba74"), (0.03, "#ffedd5"), (0.0, "#ffffff")];
const DIVERGENT: &str = "#dc2626";
const PLAIN: &str = "#334155";

pub struct Node {
    pub name: String,
    pub code: String,
    pub question: Question,
    /// Its place in the source program.
    pub source: Option<String>,
    successors: Vec<(usize, &'static str)>,
    divergent: bool,
    added: bool,
    /// "entry", "heart" or "anchor" for each token that it defines, and "wave" if it has another convergent call.
    tokens: String,
    regions: usize,
    /// The instructions that a wave is expected to issue in it, and that as a share of the most.
    pub work: f64,
    heat: f64,
}

pub struct Graph {
    pub title: &'static str,
    /// Its work and its cost, in words.
    pub figures: String,
    pub nodes: Vec<Node>,
    order: Vec<usize>,
}

impl Node {
    fn fill(&self) -> &'static str {
        match HEAT.iter().find(|step| self.heat >= step.0) {
            Some(&(least, fill)) if self.regions == 0 || least >= 0.5 => fill,
            _ => REGION_FILLS[self.regions.min(REGION_FILLS.len() - 1)],
        }
    }

    fn stroke(&self) -> &'static str {
        if self.divergent { DIVERGENT } else { PLAIN }
    }

    /// Its name, after its line if it has one.
    fn title(&self) -> String {
        let line = self.source.as_deref().and_then(|source| source.rsplit('/').next());
        line.map_or_else(|| self.name.clone(), |line| format!("{line} {}", self.name))
    }

    fn caption(&self) -> String {
        let title = self.title();
        let ellipsis = if title.chars().count() > SHOWN_NAME { "…" } else { "" };
        title.chars().take(SHOWN_NAME).chain(ellipsis.chars()).collect()
    }

    fn size(&self) -> (f64, f64) {
        let width = self.caption().chars().count().max(self.tokens.chars().count()) as f64 * CHARACTER_WIDTH + 24.0;
        (width, if self.tokens.is_empty() { 28.0 } else { 42.0 })
    }
}

/// How often a wave is expected to enter each block. It may enter every arm of a divergent branch.
fn frequencies(
    body: &Body,
    cfg: &Cfg,
    loops: &Nesting,
    is_divergent: impl Fn(BlockId) -> bool,
    weights: &Weights,
) -> PerBlock<f64> {
    let mut chances = per_block(body, 0.0f64);
    chances[BlockId::ENTRY] = 1.0;
    for &id in &cfg.order {
        chances[id] = chances[id].min(cfg.idom(id).map_or(1.0, |parent| chances[parent]));
        let staying =
            body.blocks[id].successors().filter(|&to| loops.depth(to) >= loops.depth(id)).count().max(1) as f64;
        for to in body.blocks[id].successors().filter(|&to| cfg.rank[to] > cfg.rank[id]) {
            let lane = if loops.depth(to) < loops.depth(id) { 1.0 } else { 1.0 / staying };
            chances[to] += chances[id]
                * if is_divergent(id) { 1.0 - (1.0 - lane).powf(weights.price(Price::ErraticLanes)) } else { lane };
        }
    }
    chances.iter_enumerated().map(|(id, chance)| chance * weights.frequency(loops.depth(id))).collect()
}

fn figures(history: &History<'_, '_>, body: &Body) -> Result<String, Error> {
    let mut function = history.module.read(history.definition)?.0;
    (function.pool, function.body) = (history.function.pool.clone(), body.clone());
    // The marks that follow each block through the run are no instructions.
    for block in &mut function.body.blocks {
        block.code.retain(|&value| !body.effects(&function.pool, value).contains(Effects::TRACER));
    }
    function.body.forget_added_weights(&history.function.body, &history.book.hints());
    let cost = measure(history.book, &mut function, history.book.model(history.module), None).0;
    Ok(format!("work {:.0}, cost {:.0}", cost.work.expected, cost.total(&history.book.weights).0))
}

pub fn graphs(history: &History<'_, '_>) -> Result<[Graph; 2], Error> {
    let (function, pool) = (&history.function, &history.function.pool);
    let (before, after) = (function.body.blocks.len(), history.output().blocks.len());
    if before.max(after) > MAX_BLOCKS {
        let name = &history.definition.name;
        return Err(Error::new(format!(
            "`@{name}` has {before} blocks and its result {after}, more than the {MAX_BLOCKS} that can be drawn"
        )));
    }
    let sides = [
        ("before", &function.body, figures(history, &function.body)?),
        ("after", history.output(), figures(history, history.output())?),
    ];
    let mut graphs = sides.map(|(title, body, figures)| {
        let (cfg, writer) = (Cfg::new(body), Writer::new(pool, body));
        let [loops, regions] =
            [Tokens::Ignored, Tokens::OpenScopes].map(|tokens| Nesting::new(pool, body, &cfg, tokens));
        let uniformity =
            Uniformity::new(function, body, &cfg, &loops, history.book.model(history.module), Joins::Blind);
        let is_divergent = |id: BlockId| {
            uniformity.branches[id].is_some()
                && body.blocks[id].terminator.is_conditional()
                && !body.blocks[id].terminator.marked
        };
        let frequencies = frequencies(body, &cfg, &loops, is_divergent, &history.book.weights);
        let node = |id: BlockId| {
            let (block, mut code) = (&body.blocks[id], String::new());
            writer.code(&mut code, id);
            writer.terminator(&mut code, id);
            let mut variables = history.module.variables(history.definition, Some(&code));
            variables.dedup();
            code.extend(variables.iter().map(|(value, name)| format!("\n; {value} is `{name}`")));
            let has = |wanted: Effects, unwanted: Effects| {
                block
                    .code
                    .iter()
                    .map(|&value| body.effects(pool, value))
                    .any(|effects| effects.contains(wanted) && !effects.intersects(unwanted))
            };
            let kinds = [(Effects::ENTRY, "◆ entry"), (Effects::HEART, "◆ heart"), (Effects::ANCHOR, "◆ anchor")];
            let tokens = kinds.into_iter().filter(|kind| has(kind.0, Effects::empty())).map(|kind| kind.1);
            let labels = if let Exit::Branch(_) = block.terminator.exit { &["T", "F"][..] } else { &[] };
            Node {
                // The result numbers its blocks anew, but here a block keeps the name that it had.
                name: block.origin.map_or_else(|| writer.block_name(id), |origin| history.name(origin)[1..].to_owned()),
                code,
                source: block
                    .origin
                    .and_then(|origin| source_line(history.module, function, origin))
                    .map(|line| line.to_string()),
                question: block.origin.map_or(Question::Added(id), Question::One),
                successors: block
                    .successors()
                    .enumerate()
                    .map(|(index, to)| (to.index(), labels.get(index).copied().unwrap_or("")))
                    .collect(),
                divergent: is_divergent(id),
                work: frequencies[id]
                    * (1 + block
                        .code
                        .iter()
                        .filter(|&&value| !body.effects(pool, value).contains(Effects::DEBUG))
                        .count()) as f64,
                heat: 0.0,
                added: block.origin.is_none(),
                tokens: tokens
                    .chain(has(Effects::CONVERGENT, Effects::TOKEN).then_some("≈ wave"))
                    .collect::<Vec<_>>()
                    .join(" "),
                regions: regions.around(id).count(),
            }
        };
        let order = cfg
            .order
            .iter()
            .copied()
            .chain(body.blocks.indices().filter(|&id| !cfg.is_reachable(id)))
            .map(BlockId::index)
            .collect();
        Graph { title, figures, nodes: body.blocks.indices().map(node).collect(), order }
    });
    let most = graphs.iter().flat_map(|graph| &graph.nodes).map(|node| node.work).fold(1.0, f64::max);
    graphs.iter_mut().flat_map(|graph| &mut graph.nodes).for_each(|node| node.heat = node.work / most);
    Ok(graphs)
}

pub const MARKER: &str = "<defs><marker id=\"head\" viewBox=\"0 0 10 10\" refX=\"9\" refY=\"5\" markerWidth=\"8\" markerHeight=\"8\" markerUnits=\"userSpaceOnUse\" orient=\"auto-start-reverse\"><path d=\"M0 0L10 5L0 10z\" fill=\"context-stroke\"/></marker></defs>";

impl Graph {
    /// The contents of an `<svg>`, and their width and height.
    pub fn drawing(&self) -> (String, f64, f64) {
        let edges = || {
            self.nodes
                .iter()
                .enumerate()
                .flat_map(|(from, node)| node.successors.iter().map(move |&(to, label)| (from, to, label)))
        };
        let layers = arrange(
            &self.nodes.iter().map(Node::size).collect::<Vec<_>>(),
            &edges().map(|edge| (edge.0, edge.1)).collect::<Vec<_>>(),
            &self.order,
        );
        let mut svg = format!("<g transform=\"translate({:.0} 0)\">\n", -layers.bounds[0]);
        for ((from, _, label), path) in edges().zip(&layers.paths) {
            let dashes = if label == "F" { " stroke-dasharray=\"5 3\"" } else { "" };
            svg += &format!(
                "<path d=\"{path}\" fill=\"none\" stroke=\"{}\" stroke-width=\"1.3\"{dashes} marker-end=\"url(#head)\"/>\n",
                self.nodes[from].stroke()
            );
        }
        for (index, (node, &Frame { x, y: top, width, height })) in self.nodes.iter().zip(&layers.frames).enumerate() {
            let left = x - width / 2.0;
            let classes = [(node.divergent, " divergent"), (node.added, " added"), (node.regions > 0, " region")]
                .map(|(holds, class)| if holds { class } else { "" })
                .concat();
            svg += &format!(
                "<g class=\"block{classes}\" data-block=\"{}-{index}\" tabindex=\"0\" role=\"button\" text-anchor=\"middle\" font-family=\"monospace\">\
                 <rect x=\"{left:.1}\" y=\"{top:.1}\" width=\"{:.1}\" height=\"{:.1}\" rx=\"{}\" fill=\"{}\" stroke=\"{}\" stroke-width=\"{}\"{}/>\
                 <text x=\"{x:.1}\" y=\"{:.1}\" font-size=\"13\"{}>{}</text><text x=\"{x:.1}\" y=\"{:.1}\" font-size=\"11\" fill=\"#6d28d9\">{}</text></g>\n",
                self.title,
                width,
                height,
                if node.added { 14 } else { 3 },
                node.fill(),
                node.stroke(),
                if node.divergent { 2.2 } else { 1.2 },
                if node.added { " stroke-dasharray=\"3 2\"" } else { "" },
                top + 18.5,
                if node.added { " font-style=\"italic\"" } else { "" },
                encode_safe(&node.caption().replace(char::is_control, "?")),
                top + 34.0,
                node.tokens,
            );
        }
        (svg + "</g>", layers.bounds[1], layers.bounds[2])
    }
}

pub fn svg(graphs: &[Graph; 2]) -> String {
    let (mut contents, mut width, mut height) = (String::new(), 0.0, 0.0);
    for graph in graphs {
        let (drawing, own_width, own_height) = graph.drawing();
        contents += &format!(
            "<g transform=\"translate({width:.0} 20)\"><text x=\"20\" y=\"4\" font-family=\"sans-serif\">{}: {}</text>\n{drawing}</g>\n",
            graph.title, graph.figures
        );
        (width, height) = (width + own_width.max(300.0), f64::max(height, own_height + 20.0));
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\">{MARKER}<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{contents}</svg>\n"
    )
}

pub fn dot(graphs: &[Graph; 2]) -> String {
    let mut text = "digraph eqflow {\n  node [shape=box, fontname=monospace];\n".to_owned();
    for Graph { title, figures, nodes, .. } in graphs {
        text += &format!("  subgraph cluster_{title} {{\n    label=\"{title}: {figures}\";\n");
        for (index, node) in nodes.iter().enumerate() {
            let name = node
                .title()
                .replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('&', "&amp;")
                .replace(char::is_control, "?");
            let label = if node.tokens.is_empty() { name } else { format!("{name}\\n{}", node.tokens) };
            let style = if node.added { "filled,dashed,rounded" } else { "filled" };
            text += &format!(
                "    {title}{index} [label=\"{label}\", style=\"{style}\", fillcolor=\"{}\", color=\"{}\"];\n",
                node.fill(),
                node.stroke()
            );
            text.extend(node.successors.iter().map(|(to, label)| {
                format!("    {title}{index} -> {title}{to} [label=\"{label}\", color=\"{}\"];\n", node.stroke())
            }));
        }
        text += "  }\n";
    }
    text + "}\n"
}
