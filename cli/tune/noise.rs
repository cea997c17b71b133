//! Says whether a gain stands clear of the noise.
//!
//! The two plans run in turns, and only the order of their times counts (the rank test of Mann and Whitney). So it assumes
//! nothing of how the noise is spread, and one slow run does no harm. A tuning makes dozens of such tests, so each has to be
//! passed by chance less than once in a thousand. If no time ever varies, as on an emulator, two pairs are enough.

/// A smaller gain is not worth a line in a plan.
pub const LEAST_GAIN: f64 = 0.003;
const MOST_PAIRS: usize = 24;
/// In standard deviations.
const CLEAR: f64 = 3.5;
/// From so many pairs on, times that do not overlap at all are as unlikely.
const APART_PAIRS: usize = 8;

#[derive(Debug, PartialEq)]
pub enum Finding {
    Gain,
    NoGain,
    /// It takes another pair of runs.
    Open,
}

pub fn median(times: &[f64]) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

pub fn is_steady(times: &[f64]) -> bool {
    times.iter().all(|&time| time == times[0])
}

/// `old` and `new` are fresh times, as many of each. `has_been_steady` says that no plan's time has varied so far.
pub fn judge(old: &[f64], new: &[f64], has_been_steady: bool) -> Finding {
    let (pairs, is_faster) = (old.len(), median(new) < median(old) * (1.0 - LEAST_GAIN));
    let score = |&mine: &f64| old.iter().map(|&theirs| f64::from(mine.total_cmp(&theirs).reverse() as i8)).sum::<f64>();
    let (lead, count) = (new.iter().map(score).sum::<f64>(), pairs as f64);
    let deviations = lead / count / ((2.0 * count + 1.0) / 3.0).sqrt();
    let is_clear = has_been_steady && is_steady(old) && is_steady(new)
        || deviations > CLEAR
        || pairs >= APART_PAIRS && lead == count * count;
    // What is to come clear in time gains on the way there.
    let has_hope = deviations > 0.65 * CLEAR * ((count - 2.0) / MOST_PAIRS as f64).max(0.0).sqrt();
    match pairs {
        ..2 => Finding::Open,
        _ if is_clear && is_faster => Finding::Gain,
        _ if is_clear || !has_hope || pairs >= MOST_PAIRS => Finding::NoGain,
        _ => Finding::Open,
    }
}

#[test]
fn noise_alone_hardly_ever_passes_and_a_real_gain_mostly_does() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut passes = |factor: f64| {
        let (mut old, mut new) = (Vec::new(), Vec::new());
        loop {
            old.push(1.0 + 0.2 * random.f64());
            new.push(factor * (1.0 + 0.2 * random.f64()));
            if let found @ (Finding::Gain | Finding::NoGain) = judge(&old, &new, false) {
                return found == Finding::Gain;
            }
        }
    };
    assert!((0..20_000).filter(|_| passes(1.0)).count() < 20);
    assert!((0..1000).filter(|_| passes(0.88)).count() > 900);
    assert_eq!(judge(&[5.0; 2], &[4.0; 2], true), Finding::Gain);
}
