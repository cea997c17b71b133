//! Looks things up in `rules/spirv.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use hashbrown::HashMap;
use rspirv::spirv::Decoration;
use serde::Deserialize;

use super::grammar::Instruction;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Behaviour {
    Debug,
    Declarations,
    ByOperands,
    Guarded,
    Slow,
    Pure,
    Local,
    Derivatives,
    Reads,
    Variables,
    Ends,
    Observable,
    Opaque,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bearing {
    Travels,
    Promises,
    OfLanes,
    OfMemory,
    Pinning,
}

#[derive(Deserialize)]
struct Lists<'t> {
    #[serde(borrow)]
    instructions: BTreeMap<Behaviour, Vec<&'t str>>,
    decorations: BTreeMap<Bearing, Vec<&'t str>>,
}

struct Facts {
    instructions: HashMap<&'static str, Behaviour>,
    decorations: HashMap<&'static str, Bearing>,
}

fn by_name<T: Copy>(lists: BTreeMap<T, Vec<&'static str>>) -> HashMap<&'static str, T> {
    lists.into_iter().flat_map(|(list, names)| names.into_iter().map(move |name| (name, list))).collect()
}

static FACTS: LazyLock<Facts> = LazyLock::new(|| {
    let lists: Lists<'static> = toml::from_str(include_str!("../../rules/spirv.toml")).expect("spirv.toml is embedded");
    Facts { instructions: by_name(lists.instructions), decorations: by_name(lists.decorations) }
});

pub fn behaviour(own: Instruction<'_>) -> Behaviour {
    FACTS.instructions.get(own.name()).copied().unwrap_or(Behaviour::Opaque)
}

pub fn bearing(decoration: u32) -> Bearing {
    let name = Decoration::from_u32(decoration).map(|known| format!("{known:?}"));
    name.and_then(|name| FACTS.decorations.get(&*name).copied()).unwrap_or(Bearing::Pinning)
}

#[test]
fn the_whole_grammar_is_classified() {
    let instructions = rspirv::grammar::INSTRUCTION_TABLE.iter().map(|entry| entry.opname.to_owned());
    let decorations = (0..1 << 16).filter_map(Decoration::from_u32).map(|known| format!("{known:?}"));
    let missing: Vec<String> = instructions
        .filter(|name| !FACTS.instructions.contains_key(&**name))
        .chain(decorations.filter(|name| !FACTS.decorations.contains_key(&**name)))
        .collect();
    assert!(missing.is_empty(), "rules/spirv.toml lacks {missing:?}");
}
