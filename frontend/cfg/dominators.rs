//! Immediate dominators by the Semi-NCA algorithm, without recursion.

pub const NONE: u32 = u32::MAX;

pub struct Tree {
    /// The reachable nodes in reverse postorder. A node's first successor comes first.
    pub order: Vec<u32>,
    /// `NONE` for the root and for nodes that it does not reach.
    pub parent: Vec<u32>,
}

/// `successor(node, n)` is the node's n-th successor from the end.
pub fn tree<P: Iterator<Item = u32>>(
    count: usize,
    root: u32,
    successor: impl Fn(u32, usize) -> Option<u32>,
    predecessors: impl Fn(u32) -> P,
) -> Tree {
    let mut number = vec![NONE; count];
    let (mut nodes, mut idom, mut order) =
        (Vec::with_capacity(count), Vec::with_capacity(count), Vec::with_capacity(count));
    let mut stack = vec![(root, 0)];
    number[root as usize] = 0;
    nodes.push(root);
    idom.push(0u32);
    while let Some((node, visited)) = stack.last_mut() {
        let (from, next) = (*node, successor(*node, *visited));
        *visited += 1;
        match next {
            None => order.extend(stack.pop().map(|(node, _)| node)),
            Some(next) if number[next as usize] == NONE => {
                number[next as usize] = nodes.len() as u32;
                nodes.push(next);
                idom.push(number[from as usize]);
                stack.push((next, 0));
            }
            Some(_) => {}
        }
    }
    order.reverse();

    let mut ancestor = idom.clone();
    let mut least: Vec<u32> = (0..nodes.len() as u32).collect();
    let mut semi = least.clone();
    let mut path = Vec::new();
    for current in (1..nodes.len()).rev() {
        for source in
            predecessors(nodes[current]).map(|source| number[source as usize]).filter(|&source| source != NONE)
        {
            let mut top = source as usize;
            while top > current && ancestor[top] as usize > current {
                path.push(top);
                top = ancestor[top] as usize;
            }
            while let Some(node) = path.pop() {
                least[node] = least[node].min(least[top]);
                ancestor[node] = ancestor[top];
                top = node;
            }
            semi[current] = semi[current].min(least[source as usize]);
        }
        least[current] = semi[current];
    }
    let mut parent = vec![NONE; count];
    for current in 1..nodes.len() {
        while idom[current] > semi[current] {
            idom[current] = idom[idom[current] as usize];
        }
        parent[nodes[current] as usize] = nodes[idom[current] as usize];
    }
    Tree { order, parent }
}

#[cfg(test)]
mod tests {
    use super::{NONE, tree};

    fn reached(edges: &[(u32, u32)], without: u32) -> Vec<u32> {
        let mut nodes: Vec<u32> = [0].into_iter().filter(|&root| root != without).collect();
        while let Some(edge) =
            edges.iter().find(|edge| nodes.contains(&edge.0) && !nodes.contains(&edge.1) && edge.1 != without)
        {
            nodes.push(edge.1);
        }
        nodes
    }

    #[test]
    fn the_ancestors_of_a_node_are_those_without_which_it_is_not_reached() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let count = random.u32(2..12);
            let edges: Vec<(u32, u32)> = (0..2 * count).map(|_| (random.u32(..count), random.u32(1..count))).collect();
            let successor = |node, index| edges.iter().filter(|edge| edge.0 == node).nth_back(index).map(|edge| edge.1);
            let sources = |node| edges.iter().filter(move |edge| edge.1 == node).map(|edge| edge.0);
            let parents = tree(count as usize, 0, successor, sources).parent;
            for node in reached(&edges, NONE) {
                let parent = |&node: &u32| Some(parents[node as usize]).filter(|&parent| parent != NONE);
                let mut ancestors: Vec<u32> = std::iter::successors(Some(node), parent).collect();
                ancestors.sort_unstable();
                assert!(ancestors.into_iter().eq((0..count).filter(|&gone| !reached(&edges, gone).contains(&node))));
            }
        }
    }
}
