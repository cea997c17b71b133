//! The loops of a graph, by Havlak's method: a loop is a target of a retreating edge, with those of its descendants in
//! the depth-first tree that can reach that edge. The prover finds them for itself, and trusts no analysis of the
//! optimiser's.

/// Which loops each block lies in. A loop goes by the number of its header.
#[derive(Clone, Default)]
pub struct Nest {
    pub innermost: Vec<Option<usize>>,
    pub parent: Vec<Option<usize>>,
}

impl Nest {
    /// Innermost first.
    pub fn around(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost[block], |&header| self.parent[header])
    }

    pub fn is_header(&self, block: usize) -> bool {
        self.innermost[block] == Some(block)
    }
}

pub struct Loops {
    pub nest: Nest,
    /// Per header: its loop can be entered elsewhere too.
    pub is_irreducible: Vec<bool>,
    /// The reachable blocks. Each loop is one stretch of it, and only edges to a header go backwards.
    pub order: Vec<usize>,
}

/// The reverse postorder, and for each block the span of preorder numbers that its descendants have.
fn search(successors: &[Vec<usize>]) -> (Vec<usize>, Vec<std::ops::Range<usize>>) {
    let (mut order, mut spans, mut stack, mut count) = (Vec::new(), vec![0..0; successors.len()], vec![(0, 0)], 2);
    spans[0].start = 1;
    while let Some((block, visited)) = stack.pop() {
        let Some(&next) = successors[block].iter().nth_back(visited) else {
            spans[block].end = count;
            order.push(block);
            continue;
        };
        stack.push((block, visited + 1));
        if spans[next].start == 0 {
            spans[next].start = count;
            count += 1;
            stack.push((next, 0));
        }
    }
    order.reverse();
    (order, spans)
}

pub fn find(successors: &[Vec<usize>]) -> Loops {
    let ((order, spans), count) = (search(successors), successors.len());
    let mut sources = vec![Vec::new(); count];
    for &block in &order {
        successors[block].iter().for_each(|&to| sources[to].push(block));
    }
    let mut nest = Nest { innermost: vec![None; count], parent: vec![None; count] };
    let (mut leader, mut is_irreducible): (Vec<usize>, _) = ((0..count).collect(), vec![false; count]);
    for &header in order.iter().rev() {
        let is_below = |block: usize| spans[header].contains(&spans[block].start);
        let mut work: Vec<usize> = sources[header].extract_if(.., |source| is_below(*source)).collect();
        nest.innermost[header] = (!work.is_empty()).then_some(header);
        while let Some(mut block) = work.pop() {
            if !is_below(block) {
                is_irreducible[header] = true;
                sources[header].push(block);
                continue;
            }
            while leader[block] != block {
                leader[block] = leader[leader[block]];
                block = leader[block];
            }
            if block != header {
                leader[block] = header;
                nest.parent[block] = Some(header);
                nest.innermost[block].get_or_insert(header);
                work.append(&mut sources[block]);
            }
        }
    }
    let (mut members, mut stack) = (vec![Vec::new(); count], Vec::new());
    for &block in order.iter().rev() {
        nest.parent[block].map_or(&mut stack, |header| &mut members[header]).push(block);
    }
    let mut order = Vec::with_capacity(count);
    while let Some(block) = stack.pop() {
        order.push(block);
        stack.append(&mut members[block]);
    }
    Loops { nest, is_irreducible, order }
}
