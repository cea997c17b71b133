//! Writes the instructions that a pattern on values asks for.

use fastrand::Rng;
use hashbrown::HashMap;

use super::statements::Wishes;
use crate::frontend::dsl::{Operation, Pattern, Slot};
use crate::frontend::ir::{Opcode, Predicate};

/// The values at which narrow types, signs and shifts turn.
const EDGES: [i64; 12] = [0, 0, 1, 1, -1, 2, 3, 7, 127, 128, -128, 255];

/// What the variables of one planted pattern stand for. Each is an argument, or a part of one, so it can be used anywhere.
pub struct Expressions<'e> {
    wishes: &'e Wishes,
    random: Rng,
    /// The widths of the operands of a comparison, and of what is extended to that.
    wide: u32,
    narrow: u32,
    /// Constants lie near this one half of the time.
    base: i64,
    sources: HashMap<Slot, &'static str>,
    /// The vectors and indices of the value that is being written.
    vectors: HashMap<Slot, String>,
    names: usize,
    lines: Vec<String>,
}

fn is_flag(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Named(_, inner) => is_flag(inner),
        Pattern::Truth(_) => true,
        Pattern::Instruction(Operation::Other(Opcode::Select), parts) => parts[1..].iter().any(is_flag),
        Pattern::Instruction(Operation::Other(Opcode::And | Opcode::Or | Opcode::Xor), parts) => {
            parts.iter().any(is_flag)
        }
        Pattern::Instruction(operation, _) => operation.is_comparison(),
        _ => false,
    }
}

fn is_vector(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Named(_, inner) => is_vector(inner),
        Pattern::Instruction(Operation::Other(Opcode::Select), parts) => parts[1..].iter().any(is_vector),
        Pattern::Instruction(operation, _) => *operation == Operation::Other(Opcode::InsertElement),
        _ => false,
    }
}

impl<'e> Expressions<'e> {
    pub fn new(mut random: Rng, wishes: &'e Wishes) -> Self {
        let (wide, narrow) = [(32, 8), (32, 8), (32, 1), (32, 16), (8, 1)][random.usize(..5)];
        let base = wishes.number(&mut random, -3..9);
        Expressions {
            wishes,
            random,
            wide,
            narrow,
            base,
            sources: HashMap::new(),
            vectors: HashMap::new(),
            names: 0,
            lines: Vec::new(),
        }
    }

    /// The lines that compute a value of this many bits, and its name.
    pub fn write(&mut self, pattern: &Pattern, bits: u32) -> (Vec<String>, String) {
        let own = if is_flag(pattern) {
            1
        } else if bits == 1 {
            bits
        } else {
            self.wide
        };
        let mut value = self.value(pattern, own);
        if own < bits {
            value = self.line(format!("zext i{own} {value} to i{bits}"));
        }
        self.vectors.clear();
        (std::mem::take(&mut self.lines), value)
    }

    fn line(&mut self, text: String) -> String {
        self.names += 1;
        self.lines.push(format!("  %e{} = {text}", self.names));
        format!("%e{}", self.names)
    }

    fn constant(&mut self, wanted: &Pattern, bits: u32) -> String {
        let number = match *wanted {
            Pattern::Number(number) => number as i64,
            _ if self.random.bool() => self.base + self.random.i64(0..3),
            _ => EDGES[self.random.usize(..EDGES.len())],
        };
        if bits == 1 { (number & 1 == 1).to_string() } else { (number << (64 - bits) >> (64 - bits)).to_string() }
    }

    /// A variable's two appearances have to be one value, so a narrow one is computed at the function's entry.
    fn variable(&mut self, slot: Option<Slot>, bits: u32) -> String {
        let drawn = ["%b", "%c", "%a"][self.random.usize(..3)];
        let source = slot.map_or(drawn, |slot| *self.sources.entry(slot).or_insert(drawn));
        if bits == 32 { source.to_owned() } else { format!("{source}.{bits}") }
    }

    /// What [`Expressions::variable`] needs.
    pub fn entry() -> impl Iterator<Item = String> {
        let parts = |source| {
            [(1, "trunc"), (8, "trunc"), (16, "trunc"), (64, "sext")]
                .map(|(bits, cast)| format!("  {source}.{bits} = {cast} i32 {source} to i{bits}"))
        };
        ["%a", "%b", "%c"].into_iter().flat_map(parts)
    }

    fn value(&mut self, pattern: &Pattern, bits: u32) -> String {
        match pattern {
            Pattern::Named(_, inner) | Pattern::ValueOf(_, inner) => self.value(inner, bits),
            Pattern::Truth(truth) => truth.to_string(),
            _ if is_vector(pattern) => {
                let vector = self.vector(pattern, bits);
                let [low, high] =
                    [0, 1].map(|at| self.line(format!("extractelement <2 x i{bits}> {vector}, i32 {at}")));
                self.line(format!("sub i{bits} {low}, {high}"))
            }
            Pattern::Instruction(Operation::Constant, parts) => self.constant(&parts[0], bits),
            Pattern::Instruction(operation @ Operation::Other(opcode), parts) => {
                let text = self.instruction(operation.name(), *opcode, parts, bits);
                self.line(text)
            }
            Pattern::Bind(slot) | Pattern::Same(slot) => self.variable(Some(*slot), bits),
            _ => self.variable(None, bits),
        }
    }

    /// The name of a vector of two elements.
    fn vector(&mut self, pattern: &Pattern, bits: u32) -> String {
        let ty = format!("<2 x i{bits}>");
        let text = match pattern {
            Pattern::Named(_, inner) => return self.vector(inner, bits),
            Pattern::Bind(slot) | Pattern::Same(slot) if let Some(known) = self.vectors.get(slot) => {
                return known.clone();
            }
            Pattern::Instruction(Operation::Other(Opcode::Select), parts) => {
                let (test, yes, no) =
                    (self.value(&parts[0], 1), self.vector(&parts[1], bits), self.vector(&parts[2], bits));
                format!("select i1 {test}, {ty} {yes}, {ty} {no}")
            }
            Pattern::Instruction(Operation::Other(Opcode::InsertElement), parts) => {
                let (vector, element) = (self.vector(&parts[0], bits), self.value(&parts[1], bits));
                format!("insertelement {ty} {vector}, i{bits} {element}, i32 {}", self.index(&parts[2]))
            }
            _ => format!("insertelement {ty} splat (i{bits} 1), i{bits} {}, i32 0", self.variable(None, bits)),
        };
        let name = self.line(text);
        if let Pattern::Bind(slot) | Pattern::Same(slot) = pattern {
            self.vectors.insert(*slot, name.clone());
        }
        name
    }

    fn index(&mut self, pattern: &Pattern) -> String {
        let drawn = self.random.u32(0..2).to_string();
        match pattern {
            Pattern::Bind(slot) | Pattern::Same(slot) => self.vectors.entry(*slot).or_insert(drawn).clone(),
            Pattern::Instruction(Operation::Constant, parts) if let Pattern::Number(number) = parts[0] => {
                number.to_string()
            }
            _ => drawn,
        }
    }

    fn float(&mut self, pattern: &Pattern) -> String {
        match pattern {
            Pattern::Named(_, inner) => self.float(inner),
            Pattern::Instruction(operation, parts) if operation.name().starts_with('f') => {
                let operands: Vec<String> = parts.iter().map(|part| self.float(part)).collect();
                self.line(format!("{} float {}", operation.name(), operands.join(", ")))
            }
            Pattern::Bind(slot) | Pattern::Same(slot) if slot % 2 == 0 => "%f".to_owned(),
            _ => ["0.0", "1.0", "-0.0"][self.base.unsigned_abs() as usize % 3].to_owned(),
        }
    }

    fn instruction(&mut self, name: &str, opcode: Opcode, parts: &[Pattern], bits: u32) -> String {
        match opcode {
            Opcode::ICmp | Opcode::FCmp => {
                let drawn: Vec<Predicate> = Predicate::all().filter(|own| own.fits(opcode)).collect();
                let predicate = match parts[0] {
                    Pattern::Text(text) => Predicate::numbered(text),
                    _ => self.wishes.predicate(&mut self.random).filter(|own| own.fits(opcode)),
                };
                let predicate = predicate.unwrap_or(drawn[self.random.usize(..drawn.len())]).name();
                if opcode == Opcode::FCmp {
                    return format!("fcmp {predicate} float {}, {}", self.float(&parts[1]), self.float(&parts[2]));
                }
                let is_plain =
                    |part: &Pattern| !matches!(part, Pattern::Instruction(Operation::Other(_), _) | Pattern::Named(..));
                let of_flags = parts[1..].iter().any(is_flag) || parts[1..].iter().all(is_plain) && self.narrow == 1;
                let own = if of_flags { 1 } else { self.wide };
                format!("icmp {predicate} i{own} {}, {}", self.value(&parts[1], own), self.value(&parts[2], own))
            }
            Opcode::Select => {
                let [test, yes, no] = [(0, 1), (1, bits), (2, bits)].map(|(at, own)| self.value(&parts[at], own));
                format!("select i1 {test}, i{bits} {yes}, i{bits} {no}")
            }
            Opcode::ExtractElement => {
                format!("{name} <2 x i{bits}> {}, i32 {}", self.vector(&parts[0], bits), self.index(&parts[1]))
            }
            _ if opcode.is_integer_cast() => {
                let from = if opcode == Opcode::Trunc { 64 } else { self.narrow };
                format!("{name} i{from} {} to i{bits}", self.value(&parts[0], from))
            }
            _ if opcode.is_float_binary() || opcode == Opcode::FNeg => {
                let result = self.float(&Pattern::Instruction(Operation::Other(opcode), parts.to_vec()));
                format!("bitcast float {result} to i{bits}")
            }
            _ => {
                let operands: Vec<String> = parts.iter().map(|part| self.value(part, bits)).collect();
                format!("{name} i{bits} {}", operands.join(", "))
            }
        }
    }
}
