//! Which words of an instruction are ids, by the grammar that rspirv carries.

use std::sync::LazyLock;

use hashbrown::HashMap;
use rspirv::grammar::{self, OperandKind, OperandQuantifier};
pub use rspirv::spirv::Op;

static ENTRIES: LazyLock<HashMap<u32, &'static grammar::Instruction<'static>>> =
    LazyLock::new(|| grammar::INSTRUCTION_TABLE.iter().map(|entry| (entry.opcode as u32, entry)).collect());

/// The words of one instruction, and the offset of the first.
#[derive(Clone, Copy)]
pub struct Instruction<'w> {
    pub at: usize,
    pub words: &'w [u32],
}

/// The instructions of a stretch that is known to consist of whole ones.
pub fn instructions(words: &[u32], span: std::ops::Range<usize>) -> impl Iterator<Item = Instruction<'_>> {
    let own = move |at: usize| {
        (at < span.end).then(|| Instruction { at, words: &words[at..at + (words[at] >> 16) as usize] })
    };
    std::iter::successors(own(span.start), move |last| own(last.at + last.words.len()))
}

/// The first word of an instruction with so many more.
pub fn opening(op: Op, operands: usize) -> u32 {
    (operands as u32 + 1) << 16 | op as u32
}

impl Instruction<'_> {
    fn entry(self) -> Option<&'static grammar::Instruction<'static>> {
        ENTRIES.get(&(self.words[0] & 0xFFFF)).copied()
    }

    pub fn op(self) -> Option<Op> {
        self.entry().map(|entry| entry.opcode)
    }

    /// Without its `Op`.
    pub fn name(self) -> &'static str {
        self.entry().map_or("Unknown", |entry| entry.opname)
    }

    /// 0 past its end, which is no id.
    pub fn word(self, index: usize) -> u32 {
        self.words.get(index).copied().unwrap_or(0)
    }

    fn position_of(self, kind: OperandKind) -> Option<usize> {
        Some(1 + self.entry()?.operands.iter().take(2).position(|operand| operand.kind == kind)?)
    }

    pub fn result_type(self) -> Option<u32> {
        self.position_of(OperandKind::IdResultType).map(|index| self.word(index))
    }

    pub fn result_position(self) -> Option<usize> {
        self.position_of(OperandKind::IdResult)
    }

    pub fn result(self) -> Option<u32> {
        self.result_position().map(|index| self.word(index))
    }

    pub fn string(self, from: usize) -> String {
        let bytes: Vec<u8> =
            self.words.iter().skip(from).flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Whether it has the operands that it cannot do without.
    pub fn is_whole(self) -> bool {
        self.entry().is_none_or(|entry| {
            entry.operands.iter().filter(|operand| operand.quantifier == OperandQuantifier::One).count()
                < self.words.len()
        })
    }

    /// The positions of the ids that it reads, and where the words start that the grammar does not account for.
    pub fn operands(self) -> (Vec<usize>, usize) {
        self.walk(&mut Vec::new())
    }

    /// The positions of the scopes of its memory accesses. Those are constants of the module, and no operands.
    pub fn scopes(self) -> Vec<usize> {
        let mut scopes = Vec::new();
        self.walk(&mut scopes);
        scopes
    }

    fn walk(self, scopes: &mut Vec<usize>) -> (Vec<usize>, usize) {
        let (mut ids, mut at, end) = (Vec::new(), 1, self.words.len());
        for operand in self.entry().map_or(&[][..], |entry| entry.operands) {
            while at < end {
                match operand.kind {
                    OperandKind::IdRef | OperandKind::IdScope | OperandKind::IdMemorySemantics => ids.push(at),
                    OperandKind::ImageOperands => return (ids.into_iter().chain(at + 1..end).collect(), end),
                    // An alignment comes before the scopes.
                    OperandKind::MemoryAccess => {
                        let [literals, count] =
                            [0x2, 0x3_0018].map(|bits: u32| (self.words[at] & bits).count_ones() as usize);
                        scopes.extend((at + literals + 1..end).take(count));
                        at += literals + count;
                    }
                    OperandKind::LiteralString => {
                        at += self.words[at..].iter().take_while(|&&word| word >> 24 != 0).count()
                    }
                    _ => {}
                }
                at += 1;
                if operand.quantifier != OperandQuantifier::ZeroOrMore {
                    break;
                }
            }
        }
        (ids, at.min(end))
    }
}
