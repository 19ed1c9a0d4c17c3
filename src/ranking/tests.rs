//! The ranking kernels against a library sort, on every pattern of scores.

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
fn pairs_are_counted_exactly() {
    for len in short_lengths().chain(BUCKETED).chain([300_000]) {
        each_pattern(len, |scores, random| {
            check_pairs(scores, &draw_flags(scores, random))
        });
    }
}

#[test]
fn a_rare_class_is_counted_exactly() {
    for (len, share) in [(40_000, 0.02), (150_000, 0.97)] {
        let mut streamed = 0;
        each_pattern(len, |scores, random| {
            let flags = random.vec(len, |r| u8::from(r.unit() < share));
            let scored = scored(&flags, scores.column(), None);
            let found = key::with_key!(scored, K => rare::pairs::<K>(&scored));
            streamed += usize::from(found.unwrap().is_some());
            check_pairs(scores, &flags);
        });
        assert!(streamed > 5, "only {streamed} patterns took that road");
    }
}

#[test]
fn the_highest_integer_does_not_tie_with_padding() {
    let random = &mut Random::new(3);
    for (len, share) in [(3000, 0.3), (40_000, 0.02)] {
        let values = random.vec(len, |r| i64::MAX - r.below(len / 4) as i64);
        let flags = random.vec(len, |r| u8::from(r.unit() < share));
        check_pairs(
            &Scores::new("highest", &values, Layout::Packed, |x| x),
            &flags,
        );
    }
}

#[test]
fn curves_have_a_point_for_each_score_with_weight() {
    for len in short_lengths().chain(BUCKETED) {
        each_pattern(len, |scores, random| {
            let flags = draw_flags(scores, random);
            check_curve(scores, &flags, None);
            check_curve(scores, &flags, Some(&random.weights(len)));
        });
    }
}

#[test]
fn scores_that_differ_only_in_their_last_bits_are_put_in_order() {
    let random = &mut Random::new(2);
    let coarse = |r: &mut Random| (1.0 + r.below(256) as f64 / 256.0).to_bits();
    let values = random.vec(900, |r| f64::from_bits(coarse(r) + r.below(5) as u64));
    let scores = Scores::new("last bits", &values, Layout::Packed, |x| x);
    let flags = random.vec(values.len(), |r| r.pick(&[0, 1]));
    check_curve(&scores, &flags, None);
    check_curve(&scores, &flags, Some(&random.weights(values.len())));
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
fn pairs_are_counted_past_64_bits() {
    let rows = 1 << 40;
    let pairs = Pairs::of_tie([0, rows]).then(Pairs::of_tie([rows, rows]));
    assert_eq!((pairs.won, pairs.tied), (1 << 80, 1 << 80));
    assert_eq!((pairs.roc_auc(), pairs.misranked()), (0.75, 0.5));
}

fn plain_roc_auc(fp: &[f64], tp: &[f64], max_fpr: f64) -> f64 {
    let (end, positives) = (max_fpr * fp[fp.len() - 1], tp[tp.len() - 1]);
    let trapezoids = (1..fp.len())
        .filter(|&at| fp[at - 1] < fp[at].min(end))
        .map(|at| {
            let width = fp[at].min(end) - fp[at - 1];
            let slope = (tp[at] - tp[at - 1]) / (fp[at] - fp[at - 1]);
            width * (tp[at - 1] + slope * width / 2.0)
        });
    total(trapezoids) / (end * positives)
}

#[test]
fn areas_match_those_under_the_plain_curve() {
    for len in short_lengths().step_by(3).chain([5000, 45_000]) {
        each_pattern(len, |scores, random| {
            let (flags, weights) = (draw_flags(scores, random), random.weights(len));
            for weights in [None, Some(&weights[..])] {
                let [fp, tp, _] = plain_curve(scores, &flags, weights);
                let all = [fp[fp.len() - 1], tp[tp.len() - 1]];
                let steps =
                    (1..tp.len()).map(|at| (tp[at] - tp[at - 1]) * tp[at] / (tp[at] + fp[at]));
                for (measure, expected) in [
                    (Measure::AveragePrecision, total(steps) / all[1]),
                    (
                        Measure::RocAuc { max_fpr: 1.0 },
                        plain_roc_auc(&fp, &tp, 1.0),
                    ),
                    (
                        Measure::RocAuc { max_fpr: 0.3 },
                        plain_roc_auc(&fp, &tp, 0.3),
                    ),
                ] {
                    let case = (scores.name, len, weights.is_some(), measure);
                    let [found] = at_every_level(case, || {
                        let found = scored(&flags, scores.column(), weights)
                            .measure(measure)
                            .unwrap();
                        assert_eq!((found.weights, found.turns_back), (all, false), "{case:?}");
                        [found.value]
                    });
                    assert_close(found, expected, 1e-13, case);
                }
            }
        });
    }
}

#[test]
fn inexact_weights_give_the_same_curve_at_every_level() {
    for len in [50, 3000, 30_000] {
        each_pattern(len, |scores, random| {
            let (flags, weights) = (draw_flags(scores, random), random.vec(len, Random::unit));
            let found = at_every_level((scores.name, len), || {
                let curve = scored(&flags, scores.column(), Some(&weights))
                    .curve()
                    .unwrap();
                assert!(curve.false_positives.is_sorted() && curve.true_positives.is_sorted());
                [curve.false_positives, curve.true_positives].concat()
            });
            let expected = plain_curve(scores, &flags, Some(&weights))[..2].concat();
            assert_eq!(found.len(), expected.len());
            for (found, expected) in found.into_iter().zip(expected) {
                assert_close(found, expected, 1e-12, (scores.name, len));
            }
        });
    }
}

#[test]
fn a_perfect_ranking_scores_exactly_one() {
    for len in [2, 777, 60_000] {
        let scores: Vec<f64> = (0..len).map(|row| row as f64).collect();
        let flags: Vec<u8> = (0..len).map(|row| u8::from(row > len / 3)).collect();
        let weights = Random::new(len).vec(len, Random::unit);
        let scored = scored(&flags, Column::new("scores", &scores), Some(&weights));
        for measure in [
            Measure::AveragePrecision,
            Measure::RocAuc { max_fpr: 1.0 },
            Measure::RocAuc { max_fpr: 0.3 },
        ] {
            assert_eq!(
                scored.measure(measure).unwrap().value,
                1.0,
                "{measure:?} of {len}"
            );
        }
    }
}

#[test]
fn negative_weights_that_turn_the_curve_back_are_reported() {
    let scored = scored(
        &[0, 1, 0],
        Column::new("scores", &[3, 2, 1]),
        Some(&[2.0, 1.0, -1.0]),
    );
    assert!(
        scored
            .measure(Measure::RocAuc { max_fpr: 1.0 })
            .unwrap()
            .turns_back
    );
}

#[test]
fn coverage_and_misranking_follow_their_definitions() {
    for len in [1, 2, 17, 100] {
        each_pattern(len, |scores, random| {
            let (flags, places) = (draw_flags(scores, random), &scores.places);
            let of_class = |class| {
                Vec::from_iter(
                    (0..len)
                        .filter(|&row| flags[row] == class)
                        .map(|row| places[row]),
                )
            };
            let (negatives, positives) = (of_class(0), of_class(1));
            let reaching =
                |rows: &[usize], place: &usize| rows.iter().filter(|&other| other <= place).count();
            let wrong: usize = positives
                .iter()
                .map(|place| reaching(&negatives, place))
                .sum();
            let covered = positives
                .iter()
                .max()
                .map_or(0, |lowest| reaching(places, lowest));
            let expected = [
                covered as f64,
                wrong as f64 / (negatives.len() * positives.len()) as f64,
            ];
            let scored = scored(&flags, scores.column(), None);
            let found = at_every_level(scores.name, || {
                [Measure::Coverage, Measure::Misranked]
                    .map(|measure| scored.measure(measure).unwrap().value)
            });
            assert_same(&found, &expected, (scores.name, len));
        });
    }
}

#[test]
fn curves_thin_and_convert_point_by_point() {
    for len in (2..40).chain([70_000]) {
        let random = &mut Random::new(len);
        let numbers = random.vec(len, |r| r.below(4 * len) as f32);
        let scores = Scores::new("few ties", &numbers, Layout::Packed, |x| x);
        let flags = [vec![0, 1], random.vec(len - 2, |r| r.pick(&[0, 1]))].concat();
        let curve = || scored(&flags, scores.column(), None).curve().unwrap();
        let [fp, tp, cutoffs] = plain_curve(&scores, &flags, None);
        let last = fp.len() - 1;
        let (negatives, positives) = (fp[last], tp[last]);
        let check = |found: &[Vec<f64>], points: &[usize], formulas: &[&dyn Fn(usize) -> f64]| {
            for (found, formula) in found.iter().zip(formulas) {
                assert_same(
                    found,
                    &Vec::from_iter(points.iter().map(|&at| formula(at))),
                    len,
                );
            }
        };
        let (fpr, tpr) = (
            |at: usize| fp[at] / negatives,
            |at: usize| tp[at] / positives,
        );
        let (cutoff, missed) = (|at: usize| cutoffs[at], |at: usize| positives - tp[at]);
        let check_roc = |curve: Curve, first: usize, keep: &dyn Fn(usize) -> bool| {
            let points =
                Vec::from_iter((0..=last).filter(|&at| at < first || at == last || keep(at)));
            check(&curve.roc().unwrap(), &points, &[&fpr, &tpr, &cutoff]);
        };
        check_roc(curve(), 0, &|_| true);
        let mut thinned = curve();
        thinned.thin_equal_steps();
        check_roc(thinned, 2, &|at| {
            [&fp, &tp]
                .iter()
                .any(|x| x[at - 1] + x[at + 1] != 2.0 * x[at])
        });
        for first in [1, 2] {
            let mut thinned = curve();
            thinned.thin_level_steps(first);
            check_roc(thinned, first, &|at| tp[at - 1] != tp[at + 1]);
        }

        let mut points = Vec::from_iter(0..=last);
        let counts: [&dyn Fn(usize) -> f64; 4] =
            [&|at| negatives - fp[at], &|at| fp[at], &missed, &|at| {
                tp[at]
            }];
        check(&curve().confusion().unwrap(), &points, &counts);
        points.reverse();
        let precision = |at: usize| {
            if at == 0 {
                1.0
            } else {
                tp[at] / (tp[at] + fp[at])
            }
        };
        check(
            &curve().precision_recall().unwrap(),
            &points,
            &[&precision, &tpr],
        );
        let rising = curve().scores(true).unwrap();
        let rising = bytemuck::cast_slice::<_, f32>(&rising)[..last]
            .iter()
            .map(|&x| x.into());
        check(&[rising.collect()], &points[..last], &[&cutoff]);
        points
            .retain(|&at| (at == last || fp[at + 1] > 0.0) && (at == 0 || tp[at - 1] < positives));
        check(
            &curve().detection_errors().unwrap(),
            &points,
            &[&fpr, &|at| missed(at) / positives, &cutoff],
        );
    }
}

#[test]
fn quantiles_balance_the_weight() {
    for len in short_lengths().step_by(5).chain([30_000, 50_000]) {
        each_pattern(len, |scores, random| {
            let weights = random.weights(len);
            for weights in [None, Some(&weights[..])] {
                let [above, _, values] = plain_curve(scores, &vec![0; len], weights);
                let weights = weights.map(|weights| Column::new("weights", weights));
                for share in [0.5, random.pick(&[0.0, 0.125, 0.75, 1.0])] {
                    let target = (1.0 - share) * above[above.len() - 1];
                    let upper = (1..above.len()).find(|&at| above[at] >= target);
                    let lower = (1..above.len()).find(|&at| above[at] > target).or(upper);
                    let expected = upper
                        .zip(lower)
                        .map_or(f64::NAN, |(a, b)| values[a].midpoint(values[b]));
                    let case = (scores.name, len, weights.is_some(), share);
                    let found = at_every_level(case, || {
                        [quantile(scores.column(), weights, share).unwrap()]
                    });
                    assert_same(&found, &[expected], case);
                }
            }
        });
    }
    // Tenths balance, although their sums are rounded.
    let values = Vec::from_iter(0..30);
    let tenths = Some(Column::constant("weights", &0.1, 30));
    assert_eq!(
        quantile(Column::new("values", &values), tenths, 0.5),
        Ok(14.5)
    );
}

fn plain_gain(relevance: &[f64], places: &[usize], counted: usize, share_ties: bool) -> f64 {
    let mut order = Vec::from_iter((0..places.len()).rev());
    order.sort_by_key(|&item| places[item]);
    let discount = |place: usize| f64::from(place < counted) / (place as f64 + 2.0).log2();
    let (mut placed, mut gains) = (0, Vec::new());
    for tie in order.chunk_by(|&a, &b| share_ties && places[a] == places[b]) {
        let mean = total((placed..placed + tie.len()).map(discount)) / tie.len() as f64;
        gains.extend(tie.iter().map(|&item| relevance[item] * mean));
        placed += tie.len();
    }
    total(gains.into_iter())
}

#[test]
fn gains_discount_each_item_by_its_place() {
    let mut scratch = gain::Scratch::default();
    for len in short_lengths().step_by(4).chain([64, 3000]) {
        each_pattern(len, |scores, random| {
            let relevance = random.weights(len);
            let ideal = Scores::new("ideal", &relevance, Layout::Packed, |x| x);
            for (counted, share_ties) in [
                (len, true),
                (len, false),
                (1 + len / 5, true),
                (1 + len / 5, false),
            ] {
                let discounts = Discounts::new(counted, 2.0, share_ties).unwrap();
                let case = (scores.name, len, counted, share_ties);
                let [gain, normalized] = at_every_level(case, || {
                    [Discounts::gain, Discounts::normalized_gain].map(|gain| {
                        gain(&discounts, ideal.column(), scores.column(), &mut scratch).unwrap()
                    })
                });
                let [expected, best] = [scores, &ideal]
                    .map(|by| plain_gain(&relevance, &by.places, counted, share_ties));
                assert_close(gain, expected, 1e-13, case);
                assert_close(
                    normalized,
                    if best > 0.0 { expected / best } else { 0.0 },
                    1e-13,
                    case,
                );
            }
        });
    }
    let relevance = Column::new("relevance", &[1, -1]);
    let found =
        Discounts::new(2, 2.0, true)
            .unwrap()
            .normalized_gain(relevance, relevance, &mut scratch);
    assert_eq!(fault(found), ("relevance", 1, Cause::Outside("0 or more")));
}

#[test]
fn one_vs_one_compares_every_pair_of_rows() {
    for (len, width) in [(1, 3), (40, 3), (3000, 6)] {
        let random = &mut Random::new(len);
        let numbers = random.vec(len * width, |r| r.below(len) as f64 / 7.0);
        // The last class has no rows.
        let labels = random.vec(len, |r| r.below(width - 1) as u8);
        let auc = |a: usize, b: usize| {
            let [own, other] = [a, b].map(|class| {
                let rows = (0..len).filter(|&row| usize::from(labels[row]) == class && a != b);
                Vec::from_iter(rows.map(|row| numbers[row * width + a]))
            });
            let points = own.iter().flat_map(|x| {
                other
                    .iter()
                    .map(move |y| u32::from(x > y) + u32::from(x >= y))
            });
            f64::from(points.sum::<u32>()) / (2 * own.len() * other.len()) as f64
        };
        let expected = Vec::from_iter((0..width * width).map(|at| auc(at / width, at % width)));
        let scores = ClassScores {
            truth: Column::new("truth", &labels),
            classes: &Codebook::of((0..width as i64).collect()).unwrap(),
            scores: Matrix::new("scores", &numbers, width),
        };
        assert_same(
            &at_every_level(len, || scores.one_vs_one().unwrap().concat()),
            &expected,
            len,
        );
    }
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
