//! Accesses to the channels of an image. A pass may narrow one to the channels that matter, so a run looks at each alone.

use smallvec::SmallVec;

use super::lane::Lane;
use super::values::{Value, digest};
use crate::frontend::ir::Channels;
use crate::verify::vocabulary::Sort;

const CHANNELS: usize = 4;

/// The channels that a mask selects, in the order of their elements.
fn selected(mask: &Value) -> impl Iterator<Item = usize> + use<> {
    let bits = mask.fingerprint().unwrap_or(0);
    (0..CHANNELS).filter(move |channel| bits >> channel & 1 == 1)
}

impl Lane<'_, '_> {
    /// What a load or a sample gives. `operands` start with the callee.
    pub(super) fn read_channels(&self, channels: &Channels, operands: &[Value], sort: Sort) -> Value {
        let place = operands[channels.mask + 1..].iter().map(Value::fingerprint).collect::<Option<Vec<u64>>>();
        let Some(place) = place.map(|place| digest((&channels.name, place, self.memory.epoch))) else {
            return Value::Poison;
        };
        let mut elements =
            selected(&operands[channels.mask]).map(|channel| self.ask((place, channel), Sort::Scalar(sort.element())));
        if matches!(sort, Sort::Vector(..)) {
            Value::Vector(elements.collect())
        } else {
            elements.next().unwrap_or_default()
        }
    }
}

/// All channels of a store, and then where they go. One that is left out gets 0, or on some processors the first one's value.
pub fn stored(channels: &Channels, operands: &[Value], repeats_first: bool) -> SmallVec<[Value; 8]> {
    let data = &operands[channels.mask - 1];
    let mut all = SmallVec::from_elem(if repeats_first { data.element(0) } else { Value::plain(0) }, CHANNELS);
    for (index, channel) in selected(&operands[channels.mask]).enumerate() {
        all[channel] = data.element(index);
    }
    all.extend(operands[channels.mask + 1..].iter().cloned());
    all
}
