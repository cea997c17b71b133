//! Places the boxes and edges of a graph, in time that is about linear.
//!
//! A block's row is the length of the longest path to it. Within a row, each box goes as near as it can to below the
//! boxes that lead to it. An edge to the next row is a curve. A longer one runs down a lane to the right of the boxes
//! that it passes, and one that goes back runs up a lane to their left; edges to one block share their lane.

use std::collections::BTreeMap;

const ROW: f64 = 84.0;
const GAP: f64 = 18.0;
const LANE: f64 = 9.0;
const MARGIN: f64 = 24.0;

#[derive(Clone, Copy, Default)]
pub struct Frame {
    /// The middle of its upper edge.
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

pub struct Layers {
    pub frames: Vec<Frame>,
    /// For each edge, its path in SVG's notation.
    pub paths: Vec<String>,
    /// The left edge, the width and the height of it all.
    pub bounds: [f64; 3],
}

/// `order` is a reverse postorder, so an edge that goes back in it closes a cycle.
pub fn arrange(sizes: &[(f64, f64)], edges: &[(usize, usize)], order: &[usize]) -> Layers {
    let (mut rank, mut sources) = (vec![0; sizes.len()], vec![Vec::new(); sizes.len()]);
    order.iter().enumerate().for_each(|(position, &node)| rank[node] = position);
    edges.iter().filter(|edge| rank[edge.0] < rank[edge.1]).for_each(|&(from, to)| sources[to].push(from));
    let (mut row_of, mut rows) = (vec![0; sizes.len()], Vec::<Vec<usize>>::new());
    for &node in order {
        row_of[node] = sources[node].iter().map(|&source| row_of[source] + 1).max().unwrap_or(0);
        rows.resize(rows.len().max(row_of[node] + 1), Vec::new());
        rows[row_of[node]].push(node);
    }
    let (mut frames, mut sides) = (vec![Frame::default(); sizes.len()], Vec::new());
    for (row, nodes) in rows.iter().enumerate() {
        let wish = |&node: &usize| {
            (
                sources[node].iter().map(|&source| frames[source].x).sum::<f64>() / sources[node].len().max(1) as f64,
                node,
            )
        };
        let mut wishes: Vec<(f64, usize)> = nodes.iter().map(wish).collect();
        wishes.sort_by(|one, two| one.0.total_cmp(&two.0));
        let (mut right, mut pushed) = (f64::MIN, 0.0);
        for &(wish, node) in &wishes {
            let (width, height) = sizes[node];
            let x = wish.max(right + GAP + width / 2.0);
            frames[node] = Frame { x, y: MARGIN + row as f64 * ROW, width, height };
            right = x + width / 2.0;
            pushed += (x - wish) / wishes.len() as f64;
        }
        nodes.iter().for_each(|&node| frames[node].x -= pushed);
        let first = frames[wishes[0].1];
        sides.push([first.x - first.width / 2.0 - LANE, right - pushed + LANE]);
    }
    // For each target and direction, the rows that its lane passes. Short lanes go nearest to the boxes.
    let mut spans: BTreeMap<(usize, bool), std::ops::Range<usize>> = BTreeMap::new();
    for &(from, to) in edges.iter().filter(|&&(from, to)| row_of[to] != row_of[from] + 1) {
        let own = if row_of[to] > row_of[from] { row_of[from] + 1..row_of[to] } else { row_of[to]..row_of[from] + 1 };
        let span = spans.entry((to, row_of[to] > row_of[from])).or_insert(own.clone());
        *span = span.start.min(own.start)..span.end.max(own.end);
    }
    let (mut spans, mut lanes): (Vec<_>, _) = (spans.into_iter().collect(), BTreeMap::new());
    spans.sort_by_key(|(_, span)| span.len());
    for ((to, is_forward), span) in spans {
        let (side, sign) = (usize::from(is_forward), if is_forward { 1.0 } else { -1.0 });
        let x = sign * (sides[span.clone()].iter().map(|sides| sign * sides[side]).fold(f64::MIN, f64::max) + LANE);
        sides[span].iter_mut().for_each(|sides| sides[side] = x);
        lanes.insert((to, is_forward), x);
    }
    let path = |&(from, to): &(usize, usize)| {
        let ((x, y), (to_x, to_y)) =
            ((frames[from].x, frames[from].y + frames[from].height), (frames[to].x, frames[to].y));
        let (below, above) = (frames[from].y + ROW - 22.0, to_y - 22.0);
        match lanes.get(&(to, row_of[to] > row_of[from])).filter(|_| row_of[to] != row_of[from] + 1) {
            None => format!("M{x:.0} {y:.0}C{x:.0} {above:.0} {to_x:.0} {:.0} {to_x:.0} {to_y:.0}", above - 10.0),
            Some(lane) => {
                let turn = if row_of[to] > row_of[from] { 16.0 } else { -16.0 };
                format!(
                    "M{x:.0} {y:.0}C{x:.0} {below:.0} {lane:.0} {below:.0} {lane:.0} {:.0}V{:.0}C{lane:.0} {above:.0} {to_x:.0} {above:.0} {to_x:.0} {to_y:.0}",
                    below + turn,
                    above - turn
                )
            }
        }
    };
    let (left, right) =
        sides.iter().fold((0.0, 0.0), |(left, right): (f64, f64), sides| (left.min(sides[0]), right.max(sides[1])));
    let paths = edges.iter().map(path).collect();
    Layers { frames, paths, bounds: [left - MARGIN, right - left + 2.0 * MARGIN, rows.len() as f64 * ROW + MARGIN] }
}
