//! The outside world of a run: the arguments, the contents of memory, and the results of calls and of operations that
//! the runner does not know. Each is a *question*, known by a hash. Its answer is drawn at random, unless the search
//! has fixed it.

use hashbrown::HashMap;

use super::values::{Lead, Value, Word, digest, from_float};
use crate::verify::integers::mask;
use crate::verify::vocabulary::{Literal, Scalar, Sort, Vocabulary};

const SPECIAL_FLOATS: [f64; 8] = [0.0, -0.0, 1.0, -1.0, 0.5, f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

#[derive(Clone, Default)]
pub struct World {
    pub seed: u64,
    pub answers: HashMap<u64, u64>,
    /// No call changes memory. Then all lanes see the same, but for what each has stored itself.
    pub is_quiet: bool,
}

/// The constants of both versions, which are the values most likely to matter.
pub struct Constants(Vec<(Scalar, u64)>);

impl Constants {
    pub fn of(vocabulary: &Vocabulary) -> Self {
        let scalar = |constant: &crate::verify::vocabulary::Constant| match constant.literal {
            Literal::Bits(bits) => Some((constant.sort.element(), bits)),
            _ => None,
        };
        Constants(vocabulary.constants.items().iter().filter_map(scalar).collect())
    }

    pub fn draw(&self, scalar: Scalar, seed: u64) -> u64 {
        let mut random = fastrand::Rng::with_seed(seed);
        let own = (0..4).filter_map(|_| random.choice(&self.0)).find(|own| own.0 == scalar).map(|own| own.1);
        match (scalar, random.u8(..16), own) {
            (Scalar::Integer(1), ..) => random.u64(..2),
            (Scalar::Integer(_), 0..=2, _) | (Scalar::Pointer, 0, _) => 0,
            (Scalar::Integer(bits), 3..=5, Some(own)) => own.wrapping_add_signed(random.i64(-1..=1)) & mask(bits),
            (Scalar::Integer(bits), 6, _) => [mask(bits), mask(bits - 1), 1 << (bits - 1)][random.usize(..3)],
            (Scalar::Integer(bits), 7 | 8, _) => random.u64(..) & mask(bits),
            (Scalar::Integer(bits), 9 | 10, _) => random.u64(..256) & mask(bits),
            (Scalar::Integer(bits), ..) => random.u64(1..8) & mask(bits),
            (Scalar::Float(width), 0 | 1, _) => from_float(SPECIAL_FLOATS[random.usize(..SPECIAL_FLOATS.len())], width),
            (Scalar::Float(_), 2, Some(own)) => own,
            (Scalar::Float(width), 3..=5, _) => from_float(f64::from(random.i16(-999..999)) / 8.0, width),
            (Scalar::Float(width), ..) => from_float(f64::from(random.u8(1..)) / 256.0, width),
            // Two pointers have to be the same now and then.
            (Scalar::Pointer, 1..=4, _) => 0x1000,
            (Scalar::Pointer | Scalar::Opaque, ..) => random.u64(0x2..0x10_0000) << 12,
        }
    }
}

impl World {
    pub fn ask(&self, constants: &Constants, question: u64, sort: Sort) -> Value {
        if let Sort::Vector(element, length) = sort {
            return Value::Vector(
                (0..length)
                    .map(|index| self.ask(constants, digest((question, index)), Sort::Scalar(element)))
                    .collect(),
            );
        }
        let bits = match (self.answers.get(&question), sort.element()) {
            (Some(fixed), Scalar::Integer(bits) | Scalar::Float(bits)) => fixed & mask(bits),
            (Some(&fixed), _) => fixed,
            // One world in eight keeps to the edges of the integer types.
            (None, Scalar::Integer(bits @ 2..)) if self.seed % 8 == 6 && !self.is_quiet => {
                [0, 1, mask(bits), mask(bits - 1), 1 << (bits - 1)][(digest((self.seed, question)) % 5) as usize]
            }
            (None, scalar) => constants.draw(scalar, digest((self.seed, question))),
        };
        Value::Word(Word { bits, lead: Lead { question, answer: bits, ..Lead::default() }, ..Word::default() })
    }
}
