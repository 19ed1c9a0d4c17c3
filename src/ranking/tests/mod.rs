//! The ranking kernels against a library sort, on every pattern of scores.

mod curve_areas;
mod curves;
mod gains;
mod pair_counts;
mod quantiles;

use super::*;
use crate::column::{Column, Element, Matrix, with_element};
use crate::fault::Cause;
use crate::labels::Codebook;
use crate::multiclass::ClassScores;
use crate::sums::total;
use crate::testing::*;

/// The last length of a single partitioner, the first with buckets, and one with crowded cells.
const BUCKETED: [usize; 3] = [24 * 1024, 24 * 1024 + 1, 50_000];

/// Balanced, rare enough to be missing from short inputs, or decided by the score.
fn draw_flags(scores: &Scores, random: &mut Random) -> Vec<u8> {
    let share = random.pick(&[0.5, 0.5, 0.3, 0.3, 0.1, 0.9, 0.001, 0.999]);
    let (middle, follows) = (scores.distinct.len() / 2, random.below(6) == 0);
    let flag = |&place: &usize| {
        if follows {
            place < middle
        } else {
            random.unit() < share
        }
    };
    scores.places.iter().map(flag).map(u8::from).collect()
}

fn scored<'a>(flags: &'a [u8], scores: Column<'a>, weights: Option<&'a [f64]>) -> Scored<'a> {
    let weights = weights.map(|weights| Column::new("weights", weights));
    Scored {
        classes: zero_or_one(Column::new("truth", flags)),
        scores,
        weights,
    }
}

/// The weight of each class at each distinct score.
fn tally(scores: &Scores, flags: &[u8], weights: Option<&[f64]>) -> Vec<ByClass<f64>> {
    let mut ties = vec![[0.0; 2]; scores.distinct.len()];
    for (row, &place) in scores.places.iter().enumerate() {
        ties[place][usize::from(flags[row])] += weights.map_or(1.0, |weights| weights[row]);
    }
    ties
}

/// False positives, true positives and thresholds.
fn plain_curve(scores: &Scores, flags: &[u8], weights: Option<&[f64]>) -> [Vec<f64>; 3] {
    let [mut fp, mut tp, mut thresholds] = [0.0, 0.0, f64::INFINITY].map(|origin| vec![origin]);
    for (tie, &score) in tally(scores, flags, weights).iter().zip(&scores.distinct) {
        if tie != &[0.0; 2] {
            fp.push(fp[fp.len() - 1] + tie[0]);
            tp.push(tp[tp.len() - 1] + tie[1]);
            thresholds.push(score);
        }
    }
    [fp, tp, thresholds]
}

/// The scores of a curve's points, from the highest down.
fn thresholds(curve: &Curve, scores: Column) -> Vec<f64> {
    let (words, len) = (curve.scores(false).unwrap(), curve.true_positives.len() - 1);
    with_element!(scores.dtype(), T => {
        let scores: &[T] = &bytemuck::cast_slice(&words)[..len];
        scores.iter().map(|score| score.float()).collect()
    })
}

fn check_pairs(scores: &Scores, flags: &[u8]) {
    let mut expected = Pairs::default();
    for tie in tally(scores, flags, None) {
        let [negatives, positives] = tie.map(|rows| rows as u64);
        expected.won += u128::from(expected.rows[1] * negatives);
        expected.tied += u128::from(positives * negatives);
        expected.rows = [expected.rows[0] + negatives, expected.rows[1] + positives];
    }
    let (scored, case) = (
        scored(flags, scores.column(), None),
        (scores.name, flags.len()),
    );
    each_level(|| assert_eq!(scored.pairs(), Ok(expected), "{case:?}"));
}

fn check_curve(scores: &Scores, flags: &[u8], weights: Option<&[f64]>) {
    let [fp, tp, expected] = plain_curve(scores, flags, weights);
    let case = (scores.name, flags.len(), weights.is_some());
    each_level(|| {
        let curve = scored(flags, scores.column(), weights).curve().unwrap();
        assert_same(&curve.false_positives, &fp, case);
        assert_same(&curve.true_positives, &tp, case);
        assert_same(&thresholds(&curve, scores.column()), &expected[1..], case);
    });
}

#[test]
fn the_largest_tiles_and_two_byte_histograms_lose_no_row() {
    const LEN: usize = 8 << 16;
    let random = &mut Random::new(1);
    let flags = random.vec(LEN, |r| r.pick(&[0, 0, 1]));
    let narrow = random.vec(LEN, |r| r.bits() as i16);
    check_pairs(&Scores::new("i16", &narrow, Layout::Packed, |x| x), &flags);
    // A whole tile lands in one run, and the rest in many.
    let wide: Vec<f64> = (0..LEN)
        .map(|row| if row < LEN / 4 { 0.5 } else { random.unit() })
        .collect();
    let scores = Scores::new("half tied", &wide, Layout::Packed, |x| x);
    check_curve(&scores, &flags, Some(&random.weights(LEN)));
}

#[test]
fn every_kernel_names_the_first_bad_row() {
    let faults = [
        ("truth", Cause::StrayLabel),
        ("scores", Cause::NotFinite),
        ("weights", Cause::NotFinite),
    ];
    for (len, row) in [(2, 0), (3000, 1024), (100_000, 40_000)] {
        for (bad, (argument, cause)) in faults.into_iter().enumerate() {
            let (mut flags, mut scores) = (vec![0; len], Random::new(len).vec(len, Random::unit));
            let mut weights = vec![1.0; len];
            // Every argument is bad from the next row on, where the splitters' sample meets it too.
            let from = |argument: usize| row + usize::from(argument != bad);
            flags[from(0)..].fill(2);
            scores[from(1)..].fill(f64::NAN);
            weights[from(2)..].fill(f64::INFINITY);
            let scored = scored(&flags, Column::new("scores", &scores), Some(&weights));
            assert_eq!(fault(scored.pairs()), (argument, row, cause));
            assert_eq!(fault(scored.curve()), (argument, row, cause));
            assert_eq!(fault(scored.area(Area::Precision)), (argument, row, cause));
        }
    }
}
