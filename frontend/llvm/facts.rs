//! Looks things up in `rules/llvm.toml`.

use std::sync::LazyLock;

use bitflags::bitflags;
use std::collections::HashSet;

use hashbrown::HashMap;
use serde::Deserialize;

/// Whose uniformity analysis has the last word.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Lanes {
    /// A CPU has one lane. If a GPU's rules are asked for all the same, nothing is known to be uniform.
    #[default]
    One,
    Amdgpu,
    Nvptx,
    Unknown,
}

/// The back end that a triple names.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Consumer {
    words: Vec<String>,
    pub lanes: Lanes,
    pub no_phi: Vec<String>,
    pub no_select: Vec<String>,
}

bitflags! {
    /// The lists under `[callees]`.
    #[derive(Clone, Copy, Default)]
    pub struct Lists: u16 {
        const ARITHMETIC = 1;
        const FREE = 1 << 1;
        const BUILT_IN = 1 << 2;
        const BROADCASTS = 1 << 3;
        const LANE_INDEPENDENT = 1 << 4;
        const LAST = 1 << 5;
        const CHAINS = 1 << 6;
        const TAIL = 1 << 7;
        const UNIQUE = 1 << 8;
        const WITHOUT_IMMEDIATES = 1 << 9;
        const BALLOTS = 1 << 10;
        const ADDRESSES = 1 << 11;
        const PER_LANE = 1 << 12;
const VOTES = 1 << 13;
    }
}

#[derive(Clone, Copy, Default)]
pub struct Callee {
    pub lists: Lists,
    /// One bit for each argument that may become a phi.
    pub free: u64,
}

#[derive(Deserialize)]
pub struct Facts {
    consumers: Vec<Consumer>,
    pub advisory: Vec<String>,
    pub speculable: Vec<String>,
    pub on_branches: Vec<String>,
    pub loop_hints: Vec<String>,
    pub opcodes: Vec<String>,
    pub attributes: Vec<String>,
    callees: std::collections::BTreeMap<String, Vec<String>>,
    #[serde(skip)]
    by_name: HashMap<String, Callee>,
    #[serde(skip)]
    by_prefix: Vec<(String, Lists)>,
    #[serde(skip)]
    cpu: Consumer,
}

pub static FACTS: LazyLock<Facts> = LazyLock::new(|| {
    let mut facts: Facts = toml::from_str(include_str!("../../rules/llvm.toml")).expect("llvm.toml is embedded");
    for (list, names) in &facts.callees {
        let list = Lists::from_name(&list.to_uppercase()).expect("llvm.toml has only known lists");
        for name in names {
            if let Some(prefix) = name.strip_suffix('*') {
                facts.by_prefix.push((prefix.to_owned(), list));
                continue;
            }
            let (name, free) = match name.split_once(':') {
                Some((name, indices)) => (name, indices.split(',').flat_map(str::parse::<u8>).map(|at| 1 << at).sum()),
                None => (name.as_str(), u64::MAX),
            };
            let callee = facts.by_name.entry(name.to_owned()).or_default();
            callee.lists |= list;
            if list.intersects(Lists::ARITHMETIC | Lists::FREE) {
                callee.free = free;
            }
        }
    }
    facts
});

impl Facts {
    pub fn consumer(&self, triple: &str) -> &Consumer {
        let fits = |consumer: &&Consumer| {
            triple.starts_with(&consumer.words[0]) && consumer.words.iter().all(|word| triple.contains(word))
        };
        self.consumers.iter().find(fits).unwrap_or(&self.cpu)
    }

    /// The longest name that fits counts.
    pub fn callee(&self, name: &str) -> Callee {
        let mut stems = std::iter::successors(Some(name), |name| Some(name.rsplit_once('.')?.0));
        let mut callee = stems.find_map(|stem| self.by_name.get(stem)).copied().unwrap_or_default();
        for (prefix, list) in &self.by_prefix {
            if name.starts_with(prefix) {
                callee.lists |= *list;
            }
        }
        callee
    }
}

/// The lists of `rules/lanes.toml`.
#[derive(Deserialize)]
struct LaneLists {
    cross_lane: HashSet<String>,
    cross_lane_words: Vec<String>,
    as_declared: HashSet<String>,
}

static LANES: LazyLock<LaneLists> =
    LazyLock::new(|| toml::from_str(include_str!("../../rules/lanes.toml")).expect("lanes.toml is embedded"));

/// Whether a function depends on other lanes whatever its declaration says. `None` if it is not listed.
pub fn crosses_lanes(name: &str) -> Option<bool> {
    let mut stems = std::iter::successors(Some(name), |name| Some(name.rsplit_once('.')?.0));
    let listed = stems.find(|stem| LANES.cross_lane.contains(*stem) || LANES.as_declared.contains(*stem));
    listed
        .map(|stem| LANES.cross_lane.contains(stem))
        .or_else(|| LANES.cross_lane_words.iter().any(|word| name.contains(word)).then_some(true))
}

#[test]
fn every_intrinsic_of_a_gpu_is_classified() {
    let folder = std::process::Command::new("llvm-config-22").arg("--includedir").output().unwrap().stdout;
    let (folder, mut count) = (String::from_utf8(folder).unwrap(), 0);
    for target in ["AMDGPU", "NVPTX", "SPIRV", "DirectX", "R600"] {
        let header = std::fs::read_to_string(format!("{}/llvm/IR/Intrinsics{target}.h", folder.trim())).unwrap();
        for name in header.split_whitespace().filter(|word| word.starts_with("llvm.")) {
            assert!(crosses_lanes(name).is_some(), "rules/lanes.toml lacks {name}");
            count += 1;
        }
    }
    assert!(count > 4000);
}

/// Whether a list has a kind of metadata, which may be written with its `!`.
pub fn lists_kind(list: &[String], kind: &str) -> bool {
    list.iter().any(|known| known == kind.trim_start_matches('!'))
}
