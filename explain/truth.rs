//! Checks what `why` says about pairs of blocks against the texts of the input and the output, and nothing else.
//! `EQFLOW_CORPUS` names a folder of modules to use in place of the project's own.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::history::History;
use super::why::Question;
use super::{Answer, Verdict};
use crate::Settings;
use crate::check::statements::Wishes;
use crate::check::{generate, shaders};
use crate::frontend::ir::BlockId;
use crate::frontend::llvm::Writer;
use crate::frontend::module::Module;

/// The lines of each block, by its name.
struct Text(BTreeMap<String, Vec<String>>);

fn names(text: &str) -> BTreeSet<&str> {
    text.split([' ', ',', ';', ':', '(', ')']).filter(|word| word.starts_with('%')).collect()
}

fn is_conditional(line: &str) -> bool {
    ["br i1 ", "switch "].iter().any(|start| line.starts_with(start))
}

impl Text {
    fn new(body: &str, entry: &str) -> Text {
        let (mut blocks, mut name) = (BTreeMap::<String, Vec<String>>::new(), entry.to_owned());
        for line in body
            .lines()
            .map(|line| line.split(';').next().unwrap().trim())
            .filter(|line| line.len() > 1 && !line.starts_with('#'))
        {
            match line.strip_suffix(':') {
                Some(label) => name = format!("%{label}"),
                None => blocks.entry(name.clone()).or_default().push(line.to_owned()),
            }
        }
        Text(blocks)
    }

    fn successors(&self, block: &str) -> BTreeSet<&str> {
        self.0[block]
            .iter()
            .flat_map(|line| line.split("label ").skip(1))
            .map(|rest| rest.split([',', ' ']).next().unwrap())
            .collect()
    }

    fn goes(&self, block: &str, words: &str) -> bool {
        match words.strip_prefix("goes to ") {
            Some(list) => names(list) == self.successors(block),
            None => {
                self.successors(block).is_empty()
                    && (words == "returns") == self.0[block].last().unwrap().starts_with("ret")
            }
        }
    }

    fn has(&self, block: &str, quoted: &str) -> bool {
        // SPIR-V is quoted by its words, of which the listing has the opcode.
        let opcode = quoted.split(' ').next().filter(|first| first.starts_with("Op"));
        self.0[block].iter().any(|line| line.starts_with(quoted) || line.split(' ').any(|word| Some(word) == opcode))
    }
}

/// Whether the summary is true, if it is of a kind that the texts can tell.
fn is_true(answer: &Answer, input: &Text, output: &Text) -> Option<bool> {
    let (summary, [one, two]) = (answer.summary.as_str(), [0, 1].map(|index| answer.blocks[index].as_str()));
    let is_edge = |from: &str, to: &str| input.successors(from).contains(to);
    let other = |block: &str| if block == one { two } else { one };
    let opcodes = |block: &str| -> BTreeSet<&str> {
        input.0[block].iter().filter_map(|line| line.rsplit(" = ").next()?.split(' ').next()).collect()
    };
    Some(if let Some((block, list)) = summary.split_once(" has other predecessors: ") {
        let sources: BTreeSet<&str> = input
            .0
            .keys()
            .map(String::as_str)
            .filter(|&source| source != other(block) && is_edge(source, block))
            .collect();
        is_edge(other(block), block) && sources == names(list)
    } else if let Some((block, list)) = summary.split_once(" also branches to ") {
        names(list).into_iter().chain([other(block)]).collect::<BTreeSet<_>>() == input.successors(block)
    } else if let Some(ways) = summary.strip_prefix("neither follows the other: ") {
        let (ways, between) = ways.split_once("; ")?;
        let branches = between.split_once("the branch in ").map(|(_, rest)| names(rest)).unwrap_or_default();
        !is_edge(one, two)
            && !is_edge(two, one)
            && branches.iter().all(|block| input.0[*block].iter().any(|line| is_conditional(line)))
            && ways
                .split(", and ")
                .all(|way| way.split_once(' ').is_some_and(|(block, words)| input.goes(block, words)))
    } else if let Some((_, rest)) = summary.split_once(&format!("each of {one} and {two} ")) {
        let way = rest.split(", and ").next()?.trim_end_matches(" by a branch of its own");
        input.goes(one, way)
            && input.goes(two, way)
            && rest.split('`').skip(1).step_by(2).all(|quoted| input.has(one, quoted) || input.has(two, quoted))
    } else if let Some((_, home)) = summary.split_once(" are one block, the output's ") {
        // Numbers are given out anew, but a block that keeps its name has not been merged into another.
        let stays =
            |block: &str| !block[1..].starts_with(|first: char| first.is_ascii_digit()) && output.0.contains_key(block);
        output.0.contains_key(home) && (!stays(one) || !stays(two) || home == one || home == two)
    } else if summary.contains(" share ") && answer.verdict == Verdict::Applied {
        opcodes(one).intersection(&opcodes(two)).any(|opcode| !["br", "phi"].contains(opcode))
    } else if let Some((block, _)) = summary.split_once(" is gone, so no edge") {
        (is_edge(one, two) || is_edge(two, one))
            && (block[1..].starts_with(|first: char| first.is_ascii_digit()) || !output.0.contains_key(block))
    } else if summary.contains("(after `") || answer.verdict == Verdict::Applied {
        return (answer.verdict == Verdict::Applied).then_some(false);
    } else if let Some((block, _)) =
        summary.split_once(" holds a convergent operation").filter(|own| own.0.starts_with('%'))
    {
        input
            .0
            .get(block)
            .is_some_and(|lines| lines.iter().any(|line| line.contains("call ") || line.contains("OpGroup")))
    } else if let Some((block, _)) = summary.split_once(" may have an effect or trap") {
        input.0.contains_key(block)
            && opcodes(block).iter().any(|opcode| {
                [
                    "call",
                    "tail",
                    "load",
                    "store",
                    "atomicrmw",
                    "cmpxchg",
                    "fence",
                    "alloca",
                    "udiv",
                    "sdiv",
                    "urem",
                    "srem",
                    "OpLoad",
                    "OpStore",
                    "OpUDiv",
                    "OpFunctionCall",
                    "OpGroupNonUniformIAdd",
                ]
                .contains(opcode)
            })
    } else {
        return None;
    })
}

/// How many answers there were, and how many of them the texts could tell.
fn check(bytes: &[u8], target: &str, each: usize) -> [usize; 2] {
    let Ok(module) = Module::open("", bytes) else { return [0; 2] };
    let book = Settings { target: target.to_owned(), ..Settings::default() }.rulebook().unwrap();
    let one = |definition| {
        let history = History::new(&book, &module, definition).ok().filter(|history| history.illegal.is_none())?;
        let (blocks, mut random) =
            (&history.function.body.blocks, fastrand::Rng::with_seed(definition.body.start as u64));
        // A shader has no text of its own, so its listing stands in.
        let text = if module.is_text() {
            String::from_utf8_lossy(&bytes[definition.body.clone()]).into_owned()
        } else {
            Writer::new(&history.function.pool, &history.function.body).body(|_| false)
        };
        let input = Text::new(&text, &history.name(BlockId::ENTRY));
        let output =
            Text::new(&Writer::new(&history.function.pool, history.output()).body(|_| false), &history.new_names[0]);
        let mut counts = [0; 2];
        for _ in 0..each {
            // A neighbour, a block with the same successor, or any.
            let first = BlockId::new(random.usize(..blocks.len()));
            let shares_a_successor =
                |other: &BlockId| blocks[*other].successors().any(|to| blocks[first].successors().any(|own| own == to));
            let kinds = [
                blocks[first].successors().collect::<Vec<_>>(),
                blocks.indices().filter(shares_a_successor).collect(),
                blocks.indices().collect(),
            ];
            let kind = &kinds[random.usize(..5) / 2];
            let Some(&second) = random.choice(kind).filter(|&&second| second != first) else { continue };
            let answer = history.answer(Question::Pair(first, second), None);
            let truth = is_true(&answer, &input, &output);
            assert_ne!(truth, Some(false), "for {target}, @{} {:?}: {answer}", definition.name, answer.blocks);
            counts = [counts[0] + 1, counts[1] + usize::from(truth.is_some())];
        }
        Some(counts)
    };
    module.definitions.par_iter().filter_map(one).reduce(|| [0; 2], |one, two| [one[0] + two[0], one[1] + two[1]])
}

#[test]
fn no_summary_is_false() {
    let (texts, each): (Vec<String>, _) = match std::env::var_os("EQFLOW_CORPUS") {
        Some(folder) => (
            std::fs::read_dir(folder)
                .unwrap()
                .map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap())
                .collect(),
            2,
        ),
        None => {
            let generated = (0..24).map(|seed| generate::module(seed, 30, None, &Wishes::default()));
            (generated.chain([include_str!("../examples/kernels.ll").to_owned()]).collect(), 40)
        }
    };
    let counts = texts
        .iter()
        .flat_map(|text| ["generic", "amdgpu", "nvptx", "vulkan"].map(|target| check(text.as_bytes(), target, each)));
    let [asked, checked] = counts.fold([0; 2], |one, two| [one[0] + two[0], one[1] + two[1]]);
    println!("{checked} of {asked} summaries were of a kind that the texts can tell");
    assert!(asked >= 2000 && 2 * checked > asked);
}

#[test]
fn no_summary_of_a_shader_is_false() {
    let counts = (0..4).map(|seed| check(&shaders::random(seed, 30).unwrap(), "spirv", 20));
    let [asked, checked] = counts.fold([0; 2], |one, two| [one[0] + two[0], one[1] + two[1]]);
    println!("{checked} of {asked} summaries were of a kind that the texts can tell");
    assert!(asked >= 500 && 2 * checked > asked);
}
