//! The areas under curves.

use super::*;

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
