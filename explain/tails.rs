//! Says what two blocks of the input end with in common, what sharing that would cost, and what keeps them apart.

use super::history::History;
use crate::engine::trace::Note;
use crate::frontend::ir::{BlockId, Effects, Operand, Role, ValueId};

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl History<'_, '_> {
    fn code_backwards(&self, block: BlockId) -> Vec<ValueId> {
        let (pool, body) = (&self.function.pool, &self.function.body);
        body.blocks[block]
            .code
            .iter()
            .rev()
            .copied()
            .filter(|&value| !body.effects(pool, value).contains(Effects::DEBUG))
            .collect()
    }

    fn quote(&self, value: ValueId) -> String {
        let statement =
            self.function.pool.shapes[self.function.body.values[value].shape].at.map(|at| self.module.statement(at));
        format!("`{}`", statement.as_deref().unwrap_or("").split(", !").next().unwrap_or(""))
    }

    fn operand_name(&self, operand: Operand) -> String {
        match operand {
            Operand::Value(value) => format!("%{}", self.function.body.values[value].name.plain(&self.function.pool)),
            Operand::Const(constant) => self.function.pool.constant_name(constant).to_owned(),
        }
    }

    /// Why two instructions that are alike cannot be one. `earlier` are the instructions before them, last first.
    fn obstacle(&self, pair: [ValueId; 2], earlier: [&[ValueId]; 2]) -> Option<String> {
        let (pool, body) = (&self.function.pool, &self.function.body);
        let effects = body.effects(pool, pair[0]) | body.effects(pool, pair[1]);
        if effects.intersects(Effects::CONVERGENT | Effects::TIED | Effects::NO_MERGE | Effects::TAIL) {
            let what = if effects.contains(Effects::CONVERGENT) {
                "is convergent"
            } else if effects.contains(Effects::TIED) {
                "is tied to the wave"
            } else {
                "may not be merged"
            };
            return Some(format!("{} {what}", self.quote(pair[0])));
        }
        let [one, two] = pair.map(|value| &body.values[value]);
        let is_call = usize::from(pool.shapes[one.shape].operand_with(Role::Callee).is_some());
        one.operands.iter().zip(&two.operands).enumerate().filter(|(_, (own, theirs))| own != theirs).find_map(
            |(index, (&own, &theirs))| {
                let place = |side: usize, operand: Operand| {
                    earlier[side].iter().position(|&value| Operand::Value(value) == operand)
                };
                let hole = [one, two]
                    .map(|value| pool.shapes[value.shape].holes[index])
                    .into_iter()
                    .find(|hole| hole.role != Role::Free)?;
                let is_shared = place(0, own).is_some()
                    && place(0, own) == place(1, theirs)
                    && (is_call == 0 || !pool.types[hole.ty].has_phi);
                let names = format!("{} and {}", self.operand_name(own), self.operand_name(theirs));
                let demand = if hole.role == Role::Uniform { "has to stay uniform" } else { "has to stay as it is" };
                (!is_shared).then(|| match hole.role {
                    Role::Callee => format!("they call {names}"),
                    _ => format!(
                        "operand {} of {} {demand}, and the two have {names}",
                        index + 1 - is_call,
                        self.quote(pair[0])
                    ),
                })
            },
        )
    }

    /// A sentence, and the instructions that it speaks of.
    pub(super) fn compare_tails(&self, one: BlockId, two: BlockId) -> (String, Vec<Note>) {
        let (pool, body) = (&self.function.pool, &self.function.body);
        let (own, theirs) = (self.code_backwards(one), self.code_backwards(two));
        let note =
            |value: ValueId, text: &str| Note { at: pool.shapes[body.values[value].shape].at, text: text.to_owned() };
        let (mut length, mut notes) = (0, Vec::new());
        let end = loop {
            let (Some(&first), Some(&second)) = (own.get(length), theirs.get(length)) else {
                break format!(
                    "{} has no {}instruction",
                    self.name(if length == own.len() { one } else { two }),
                    if length > 0 { "further " } else { "" }
                );
            };
            if !pool.are_alike(body.values[first].shape, body.values[second].shape) {
                break format!("{} and {} are different operations", self.quote(first), self.quote(second));
            } else if let Some(obstacle) = self.obstacle([first, second], [&own[length + 1..], &theirs[length + 1..]]) {
                break obstacle;
            }
            notes.extend((length < 4).then(|| note(first, "both end with one like this")));
            length += 1;
        };
        if length == 0 {
            return (format!("they end with nothing in common: {end}"), notes);
        }
        let (own, theirs) = (&own[..length], &theirs[..length]);
        let passed = |block: BlockId| {
            body.blocks[block]
                .terminator
                .edges
                .iter()
                .flat_map(|edge| edge.arguments.iter().copied())
                .chain(body.blocks[block].terminator.operand())
        };
        let operands = own.iter().zip(theirs).flat_map(|(&one, &two)| {
            body.values[one].operands.iter().copied().zip(body.values[two].operands.iter().copied())
        });
        let place =
            |code: &[ValueId], operand: Operand| code.iter().position(|&value| Operand::Value(value) == operand);
        let needs_phi = |&(one, two): &(Operand, Operand)| {
            one != two && (place(own, one).is_none() || place(own, one) != place(theirs, two))
        };
        let phis: hashbrown::HashSet<(Operand, Operand)> =
            operands.chain(passed(one).zip(passed(two))).filter(needs_phi).collect();
        let (saved, phis) = (counted(length, "instruction"), counted(phis.len(), "phi"));
        (
            format!(
                "they end with {saved} in common, before which {end}; sharing would save {saved}, and take {phis} and a block"
            ),
            notes,
        )
    }
}
