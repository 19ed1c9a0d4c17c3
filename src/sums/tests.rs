//! Sums against the textbook formulas, worked out with the standard library's maths.

use super::*;
use crate::column::{Column, Dtype, Element, Matrix};
use crate::fault::Cause;
use crate::testing::*;

const CLIP: f64 = f64::EPSILON;

fn terms() -> Vec<Term> {
    use Term::*;
    let errors = [
        Error(0.5),
        SquaredError(0.0),
        SquaredError(0.5),
        AbsoluteError,
        LargestError,
    ];
    let others = [
        Weight,
        Truth(0.5),
        SquaredTruth(0.5),
        RelativeError,
        SymmetricError,
        Pinball(0.3),
        SquaredLogError,
    ];
    let classes = [
        LogLoss(CLIP),
        CrossEntropy(CLIP),
        LogitLoss,
        Brier,
        Hinge,
        Hit(0.5),
    ];
    let deviances = [-1.5, 0.0, 1.0, 1.2, 1.5, 2.0, 3.0].map(Deviance);
    [&errors[..], &others, &classes, &deviances].concat()
}

fn textbook(term: Term, t: f64, p: f64) -> f64 {
    match term {
        Term::Weight => 1.0,
        Term::Given => t,
        Term::AbsoluteTruth => t.abs(),
        Term::SymmetricError if t == p => 0.0,
        Term::SymmetricError => 2.0 * (t - p).abs() / (t.abs() + p.abs()),
        Term::LogitLoss => (if t == 1.0 { -p } else { p }).exp().ln_1p(),
        Term::Truth(centre) => t - centre,
        Term::SquaredTruth(centre) => (t - centre).powi(2),
        Term::Error(centre) => t - p - centre,
        Term::SquaredError(centre) => (t - p - centre).powi(2),
        Term::AbsoluteError | Term::LargestError => (t - p).abs(),
        Term::RelativeError => (t - p).abs() / t.abs().max(f64::EPSILON),
        Term::PercentageError if t == 0.0 => f64::NAN,
        Term::PercentageError => ((t - p) / t).abs(),
        Term::Pinball(q) => q * (t - p).max(0.0) + (1.0 - q) * (p - t).max(0.0),
        Term::SquaredLogError => (t.ln_1p() - p.ln_1p()).powi(2),
        Term::Deviance(0.0) | Term::Brier => (t - p).powi(2),
        Term::Deviance(1.0) if t == 0.0 => 2.0 * p,
        Term::Deviance(1.0) => 2.0 * (t * (t / p).ln() - t + p),
        Term::Deviance(2.0) => 2.0 * ((p / t).ln() + t / p - 1.0),
        Term::Deviance(power) => {
            let (a, b) = (2.0 - power, 1.0 - power);
            2.0 * (t.max(0.0).powf(a) / (a * b) - t * p.powf(b) / b + p.powf(a) / a)
        }
        Term::LogLoss(clip) if t == 0.0 => -(-p.clamp(clip, 1.0 - clip)).ln_1p(),
        Term::LogLoss(clip) | Term::CrossEntropy(clip) => -t * p.clamp(clip, 1.0 - clip).ln(),
        Term::Hinge => (1.0 - if t == 1.0 { p } else { -p }).max(0.0),
        Term::Hit(cutoff) => f64::from((p > cutoff) == (t == 1.0)),
    }
}

fn is_of_classes(term: Term) -> bool {
    use Term::*;
    matches!(
        term,
        LogLoss(_) | CrossEntropy(_) | LogitLoss | Brier | Hinge | Hit(_)
    )
}

/// True and predicted values that a term is defined for, with some on the edges of its domain.
fn inputs(term: Term, len: usize, random: &mut Random) -> [Vec<f64>; 2] {
    let [truth, predicted] = term.domains();
    let mut draw = |domain: Domain| {
        let choice = |r: &mut Random| match r.below(8) {
            0 => r.pick(&[-0.0, 0.0, 0.5, 1.0]),
            _ => r.between(-3.0, 3.0),
        };
        let usable = std::iter::repeat_with(|| choice(random)).filter(|&x| domain.contains(x));
        usable.take(len).collect()
    };
    let (truth, predicted) = (draw(truth), draw(predicted));
    match is_of_classes(term) {
        true => [random.vec(len, |r| r.pick(&[0.0, 1.0])), predicted],
        false => [truth, predicted],
    }
}

fn paired<'a, T: Element>(
    truth: &'a [T],
    predicted: &'a [T],
    weights: Option<&'a [f64]>,
) -> Paired<'a> {
    Paired {
        truth: Truth::Values(Column::new("truth", truth)),
        predicted: Column::new("predicted", predicted),
        weights: weights.map(|weights| Column::new("weights", weights)),
    }
}

#[test]
fn every_term_matches_its_formula_at_every_length() {
    for len in short_lengths().chain([70_001]) {
        let random = &mut Random::new(len);
        for term in terms() {
            let ([t, p], weights) = (inputs(term, len, random), random.weights(len));
            let stored = [&t, &p].map(|values| Stored::new(values, random.pick(&LAYOUTS)));
            let truth = match is_of_classes(term) {
                true => Truth::Classes(zero_or_one(stored[0].column("truth"))),
                false => Truth::Values(stored[0].column("truth")),
            };
            let outputs = [None, Some(Column::new("weights", &weights))].map(|weights| Paired {
                truth,
                predicted: stored[1].column("predicted"),
                weights,
            });
            let rows = at_every_level((term, len), || values(&outputs[..1], term).unwrap());
            for ((&found, &t), &p) in rows.iter().zip(&t).zip(&p) {
                // The textbook's deviances cancel, so they are good only to an absolute error.
                let expected = textbook(term, t, p);
                let error = (found - expected).abs() / expected.abs().max(1.0);
                assert!(
                    error < 1e-12,
                    "{term:?} of {t} and {p}: {found} is not {expected}"
                );
            }
            let found = at_every_level((term, len), || sums(&outputs, &[term; 2]).unwrap());
            if term == Term::LargestError {
                assert_eq!(found, [rows.into_iter().fold(0.0, f64::max); 2]);
                continue;
            }
            let weighted = rows.iter().zip(&weights).map(|(row, weight)| row * weight);
            let scale: f64 = rows.iter().map(|row| row.abs()).sum();
            for (found, expected) in found
                .into_iter()
                .zip([total(rows.iter().copied()), total(weighted)])
            {
                assert!(
                    (found - expected).abs() <= 2e-15 * scale,
                    "{term:?} of {len} rows"
                );
            }
        }
    }
}

#[test]
fn perfect_predictions_have_no_deviance() {
    let both = Random::new(1).vec(500, |r| r.between(-40.0, 40.0).exp());
    for term in terms()
        .into_iter()
        .filter(|term| matches!(term, Term::Deviance(_)))
    {
        assert_eq!(
            sums(&[paired(&both, &both, None)], &[term]),
            Ok(vec![0.0]),
            "{term:?}"
        );
    }
}

#[test]
fn many_outputs_keep_their_own_sums() {
    for (len, width) in [(5, 3), (30_000, 3), (5000, 17), (2500, 40), (3, 22_000)] {
        let numbers = Random::new(width).vec(len * width, |r| r.below(1000) as f32);
        let matrix = Matrix::new("truth", &numbers, width);
        let output = |index| Paired {
            truth: Truth::Values(matrix.column(index)),
            predicted: Column::constant("predicted", &0_u8, len),
            weights: None,
        };
        let outputs: Vec<_> = (0..width).map(output).collect();
        let column = |index| {
            numbers[index..]
                .iter()
                .step_by(width)
                .map(|&x| f64::from(x))
        };
        let expected = (0..width).flat_map(|at| [column(at).sum(), column(at).fold(0.0, f64::max)]);
        let found = sums(
            &outputs,
            &[Term::AbsoluteError, Term::LargestError].repeat(width),
        );
        assert_same(&found.unwrap(), &Vec::from_iter(expected), (len, width));
        let found = values(&outputs, Term::AbsoluteError).unwrap();
        assert_same(
            &found,
            &Vec::from_iter((0..width).flat_map(column)),
            (len, width),
        );
    }
}

#[test]
fn integers_are_subtracted_without_wrapping_or_rounding() {
    let errors =
        |output: Paired| at_every_level((), || values(&[output], Term::Error(0.0)).unwrap());
    for dtype in DTYPES {
        let [t, p] =
            [[0, 1], [1, 0]].map(|values| Stored::integers(&values, dtype, Layout::Swapped));
        let truth = Truth::Values(t.column("truth"));
        assert_eq!(
            errors(Paired {
                truth,
                predicted: p.column("p"),
                weights: None
            }),
            [-1.0, 1.0]
        );
    }
    let (low, high, span) = (i64::MIN, i64::MAX, 2_f64.powi(64));
    assert_eq!(
        errors(paired(&[high, low, low], &[high - 3, low + 1, high], None)),
        [3.0, -1.0, -span]
    );
    assert_eq!(
        errors(paired(&[u64::MAX - 1, 0], &[u64::MAX; 2], None)),
        [-1.0, -span]
    );
    assert_eq!(errors(paired(&[i8::MIN], &[i8::MAX], None)), [-255.0]);
}

#[test]
fn sums_do_not_drift_and_overflow_only_with_weight() {
    assert_eq!(total([1.0, 1e100, 1.0, -1e100].into_iter()), 2.0);
    let tenths = vec![0.1; 1_000_000];
    let found = sums(&[paired(&tenths, &tenths, None)], &[Term::Truth(0.0)]).unwrap();
    assert_close(found[0], 1e5, 1e-15, "tenths");
    for (weight, expected) in [(0.0, 9.0), (1.0, f64::INFINITY)] {
        let found = sums(
            &[paired(&[1e300, 3.0], &[0.0; 2], Some(&[weight, 1.0]))],
            &[Term::SquaredError(0.0)],
        );
        assert_eq!(found, Ok(vec![expected]));
    }
}

#[test]
fn every_term_names_its_first_bad_row() {
    let names = ["truth", "predicted", "weights"];
    let check = |term: Term, bad: usize, value: f64, cause: Cause| {
        for (len, row) in [(1, 0), (70_000, 20_011)] {
            let mut columns = [(); 3].map(|()| vec![1.0; len]);
            // A weight of zero excuses nothing.
            columns[2][row] = 0.0;
            (columns[bad][row], columns[bad][len - 1]) = (value, value);
            let [t, p, weights] = &columns;
            for weights in [Some(&weights[..]), None]
                .into_iter()
                .take(if bad == 2 { 1 } else { 2 })
            {
                let (output, expected) = ([paired(t, p, weights)], (names[bad], row, cause));
                assert_eq!(
                    fault(sums(&output, &[term])),
                    expected,
                    "{term:?} of {value}"
                );
                assert_eq!(
                    fault(values(&output, term)),
                    expected,
                    "{term:?} of {value}"
                );
            }
        }
    };
    for term in terms() {
        let read = match term {
            Term::Weight => vec![2],
            Term::Truth(_) | Term::SquaredTruth(_) => vec![0, 2],
            Term::LargestError => vec![0, 1],
            _ => vec![0, 1, 2],
        };
        for bad in read {
            for value in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
                check(term, bad, value, Cause::NotFinite);
            }
        }
    }
    for (term, bad, value, rule) in [
        (Term::SquaredLogError, 0, -1.0, "above -1"),
        (Term::SquaredLogError, 1, -2.0, "above -1"),
        (Term::Deviance(-1.0), 1, 0.0, "above 0"),
        (Term::Deviance(1.0), 0, -f64::from_bits(1), "0 or more"),
        (Term::Deviance(1.5), 1, -0.0, "above 0"),
        (Term::Deviance(2.0), 0, 0.0, "above 0"),
        (
            Term::LogLoss(CLIP),
            1,
            1.0_f64.next_up(),
            Domain::PROBABILITY.rule,
        ),
        (Term::Brier, 1, -1e-300, Domain::PROBABILITY.rule),
    ] {
        check(term, bad, value, Cause::Outside(rule));
    }
}

#[test]
fn the_first_bad_row_may_be_in_any_output() {
    for (len, width) in [(100, 2), (5000, 20), (40_000, 2)] {
        let mut numbers = vec![0.0; len * width];
        (numbers[7 * width + width - 1], numbers[9 * width]) = (f64::NAN, f64::NAN);
        let matrix = Matrix::new("numbers", &numbers, width);
        let output = |index| {
            let predicted = matrix.column(index);
            Paired {
                truth: Truth::Values(predicted),
                predicted,
                weights: None,
            }
        };
        let outputs: Vec<_> = (0..width).map(output).collect();
        let expected = ("numbers", 7, Cause::NotFinite);
        assert_eq!(
            fault(sums(&outputs, &vec![Term::AbsoluteError; width])),
            expected
        );
        assert_eq!(fault(values(&outputs, Term::AbsoluteError)), expected);
    }
}

#[test]
fn spreads_survive_a_large_mean_and_a_far_first_row() {
    for (len, mean, first) in [
        (2, 0, 5),
        (999, 1 << 40, 0),
        (70_000, -1 << 40, 0),
        (70_000, 0, 1 << 20),
    ] {
        let random = &mut Random::new(len);
        let mut t = random.vec(len, |r| mean + r.below(100) as i64);
        let p = random.vec(len, |r| r.below(100) as i64);
        let mut weights = random.vec(len, |r| r.below(3) as i64);
        (t[0], weights[0]) = (t[0] + first, 1);
        let errors: Vec<i64> = t.iter().zip(&p).map(|(t, p)| t - p).collect();
        for (weights, weighted) in [(weights, true), (vec![1; len], false)] {
            let moment = |values: &[i64], power| -> i128 {
                let rows = values.iter().zip(&weights);
                rows.map(|(&x, &weight)| i128::from(x).pow(power) * i128::from(weight))
                    .sum()
            };
            let all = moment(&t, 0);
            let exact =
                |values| (all * moment(values, 2) - moment(values, 1).pow(2)) as f64 / all as f64;
            let stored =
                [&t, &p, &weights].map(|x| Stored::integers(x, Dtype::F64, Layout::Packed));
            let output = Paired {
                truth: Truth::Values(stored[0].column("truth")),
                predicted: stored[1].column("predicted"),
                weights: weighted.then(|| stored[2].column("weights")),
            };
            for (centred, error) in [(true, exact(&errors)), (false, moment(&errors, 2) as f64)] {
                let case = (len, mean, weighted, centred);
                let found = at_every_level(case, || {
                    let spread = spreads(&[output], centred).unwrap()[0];
                    [spread.weight, spread.truth, spread.error]
                });
                for (found, expected) in found.into_iter().zip([all as f64, exact(&t), error]) {
                    assert_close(found, expected, 1e-13, case);
                }
            }
        }
    }
    // Constant but for a row without weight.
    let output = paired(
        &[9.0, 0.1, 0.1, 0.1],
        &[0.7; 4],
        Some(&[0.0, 0.3, 0.3, 0.1]),
    );
    let spread = spreads(&[output], true).unwrap()[0];
    assert_eq!([spread.truth, spread.error], [0.0; 2]);
}

#[test]
fn trapezoids_join_across_blocks_and_tasks() {
    for len in short_lengths().skip(1).chain([32_769, 32_770, 100_000]) {
        let random = &mut Random::new(len);
        // Level, then rising, then falling.
        let (rise, fall) = (random.below(len), random.below(len));
        let x: Vec<f64> = (0..len)
            .map(|row| row.max(rise) as f64 - 2.0 * row.max(fall) as f64)
            .collect();
        let mut y = random.weights(len);
        let area = (1..len).map(|row| (x[row] - x[row - 1]) * (y[row] + y[row - 1]) / 2.0);
        let rises = (1..len).find(|&row| x[row] > x[row - 1]);
        let expected = (area.sum(), rises, (1..len).find(|&row| x[row] < x[row - 1]));
        let x = Stored::new(&x, random.pick(&LAYOUTS));
        each_level(|| {
            let found = trapezoid(x.column("x"), Column::new("y", &y)).unwrap();
            assert_eq!(
                (found.area, found.first_rise, found.first_fall),
                expected,
                "{len}"
            );
        });
        (y[rise], y[len - 1]) = (f64::INFINITY, f64::NAN);
        assert_eq!(
            fault(trapezoid(x.column("x"), Column::new("y", &y))),
            ("y", rise, Cause::NotFinite)
        );
    }
}
