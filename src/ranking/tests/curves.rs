//! The points of whole curves.

use super::*;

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
