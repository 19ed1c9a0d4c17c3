//! Each way of counting labels, against a map of pairs filled one row at a time.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::column::{Bool, Buffer, Column, Dtype};
use crate::fault::{Cause, Result};
use crate::testing::*;

fn plain_counts(truth: &[i64], predicted: &[i64], weights: Option<&[f64]>) -> Counts {
    let mut cells = BTreeMap::new();
    for (row, (&t, &p)) in truth.iter().zip(predicted).enumerate() {
        *cells.entry((t, p)).or_insert(0.0) += weights.map_or(1.0, |weights| weights[row]);
    }
    let labels = Vec::from_iter(BTreeSet::from_iter(cells.keys().flat_map(|&(t, p)| [t, p])));
    let mut classes = vec![ClassCounts::default(); labels.len()];
    let size = labels.len();
    let mut matrix = vec![0.0; size * size];
    for ((t, p), weight) in cells {
        let [t, p] = [t, p].map(|label| labels.binary_search(&label).unwrap());
        if t == p {
            classes[t].true_positives += weight;
        } else {
            classes[t].false_negatives += weight;
            classes[p].false_positives += weight;
        }
        matrix[t * labels.len() + p] = weight;
    }
    Counts {
        labels,
        classes,
        pairs: (matrix.into_iter().enumerate())
            .filter(|&(_, weight)| weight != 0.0)
            .map(|(cell, weight)| ((cell / size) as u32, (cell % size) as u32, weight))
            .collect(),
    }
}

/// With and without weights and a matrix, in layouts drawn at random.
fn check_counts(truth: &[i64], predicted: &[i64], dtypes: [Dtype; 2], random: &mut Random) {
    let stored = [(truth, dtypes[0]), (predicted, dtypes[1])]
        .map(|(labels, dtype)| Stored::integers(labels, dtype, random.pick(&LAYOUTS)));
    let weights = random.weights(truth.len());
    for weights in [None, Some(&weights[..])] {
        let labelled = Labelled {
            truth: stored[0].column("truth"),
            predicted: stored[1].column("predicted"),
            weights: weights.map(|weights| Column::new("weights", weights)),
        };
        let mut expected = plain_counts(truth, predicted, weights);
        for with_matrix in [true, false] {
            let case = (truth.len(), dtypes, weights.is_some(), with_matrix);
            each_level(|| assert_eq!(labelled.count(with_matrix).unwrap(), expected, "{case:?}"));
            expected.pairs.clear();
        }
    }
}

/// Sets that lead to flags, a square window, a linear window and a hash table.
fn label_sets() -> [Vec<i64>; 9] {
    [
        vec![7],
        vec![0, 1],
        vec![i64::MIN, i64::MAX],
        vec![-1, 0, 1],
        vec![i64::MAX - 2, i64::MAX - 1, i64::MAX],
        vec![i64::MIN, i64::MIN + 1, i64::MIN + 5],
        vec![i64::MIN, 0, 1, i64::MAX],
        (-20..70).collect(),
        (0..70).map(|index| index * 1_000_003).collect(),
    ]
}

#[test]
fn counts_match_for_every_set_of_labels_and_length() {
    for len in short_lengths().chain([100_001]) {
        let random = &mut Random::new(len);
        for labels in label_sets() {
            let [truth, predicted] = [(); 2].map(|()| random.vec(len, |r| r.pick(&labels)));
            check_counts(&truth, &predicted, [Dtype::I64; 2], random);
        }
    }
}

#[test]
fn counts_match_for_every_pair_of_dtypes() {
    let random = &mut Random::new(1);
    for dtypes in DTYPES
        .into_iter()
        .flat_map(|first| DTYPES.map(|second| [first, second]))
    {
        for classes in [2, 5] {
            let [truth, predicted] = dtypes.map(|dtype| {
                let classes = if dtype == Dtype::Bool { 2 } else { classes };
                random.vec(1100, |r| r.below(classes) as i64)
            });
            check_counts(&truth, &predicted, dtypes, random);
        }
    }
    // Narrow labels take this many rows to be shared between threads.
    let [truth, predicted] = [(); 2].map(|()| random.vec(300_000, |r| r.pick(&[0, 1])));
    check_counts(&truth, &predicted, [Dtype::Bool, Dtype::U8], random);
    // Neither type can hold the other's label, though their bytes are equal.
    check_counts(&[-1; 40], &[255; 40], [Dtype::I8, Dtype::U8], random);
}

#[test]
fn a_label_that_no_guess_saw_is_counted() {
    let random = &mut Random::new(2);
    for (classes, rare) in [(1, 1), (2, 2), (5, -1), (5, 1 << 40), (200, 9000)] {
        let common = random.vec(70_000, |r| r.below(classes) as i64);
        let mut other = common.clone();
        other[50_001] = rare;
        check_counts(&common, &other, [Dtype::I64; 2], random);
        let expected = Vec::from_iter(BTreeSet::from_iter(other.iter().copied()));
        assert_eq!(distinct(Column::new("x", &other)), Ok(expected));
    }
}

#[test]
fn inexact_weights_add_up_accurately_and_alike() {
    const LEN: usize = 300_000;
    for classes in [2, 3, 100] {
        let labels: Vec<u8> = (0..LEN).map(|row| (row % classes) as u8).collect();
        let labelled = Labelled {
            truth: Column::new("truth", &labels),
            predicted: Column::constant("predicted", &0_u8, LEN),
            weights: Some(Column::constant("weights", &0.1, LEN)),
        };
        let [right, wrong] = at_every_level(classes, || {
            <[f64; 2]>::from(labelled.count(false).unwrap().right_and_wrong())
        });
        assert_close(right, 0.1 * (LEN / classes) as f64, 2e-15, classes);
        assert_close(wrong, 0.1 * (LEN - LEN / classes) as f64, 2e-15, classes);
    }
}

#[test]
fn counting_names_the_first_bad_row() {
    const LEN: usize = 100_000;
    let names = ["truth", "predicted", "weights"];
    for (classes, spacing) in [(1, 1.0), (2, 1.0), (9, 1.0), (9, 1e9)] {
        for (bad, row) in (0..3).flat_map(|bad| [0, 1023, 40_000].map(|row| (bad, row))) {
            let labels: Vec<f64> = (0..LEN)
                .map(|row| (row % classes) as f64 * spacing)
                .collect();
            let mut columns = [(); 3].map(|()| labels.clone());
            for row in [row, row + 1, LEN - 2] {
                columns[bad][row] = f64::NAN;
            }
            let [truth, predicted, weights] =
                [0, 1, 2].map(|at| Column::new(names[at], &columns[at]));
            let labelled = Labelled {
                truth,
                predicted,
                weights: Some(weights),
            };
            assert_eq!(
                fault(labelled.count(false)),
                (names[bad], row, Cause::NotFinite)
            );
        }
    }
}

#[test]
fn flags_mark_the_positive_label_and_refuse_a_third() {
    fn flags(labels: Column, positive: i64, negative: Option<i64>) -> Result<Vec<u8>> {
        let binary = Binary {
            labels,
            positive,
            negative,
        };
        Ok(binary
            .flags(0..labels.len(), &mut Buffer::default())?
            .to_vec())
    }
    each_level(|| {
        let bools = Column::new("x", &[Bool(0), Bool(1), Bool(2)]);
        assert_eq!(flags(bools, 1, Some(0)), Ok(vec![0, 1, 1]));
        assert_eq!(
            flags(Column::new("x", &[-0.0, 1.0]), 0, Some(1)),
            Ok(vec![1, 0])
        );
        let bytes = Column::new("x", &[4_u8, 5, 6]);
        assert_eq!(flags(bytes, 5, None), Ok(vec![0, 1, 0]));
        assert_eq!(flags(bytes, 256 + 5, None), Ok(vec![0; 3]));
        assert_eq!(fault(flags(bytes, 5, Some(4))), ("x", 2, Cause::StrayLabel));
        assert_eq!(
            fault(flags(bytes, 256 + 5, Some(4))),
            ("x", 1, Cause::StrayLabel)
        );
        assert_eq!(
            fault(flags(Column::new("x", &[1.0, 0.5]), 1, Some(0))),
            ("x", 1, Cause::NotALabel)
        );
    });
}

#[test]
fn a_codebook_refuses_labels_that_it_lacks() {
    for labels in [vec![4, 5, 6], vec![i64::MIN, 5, i64::MAX]] {
        let (book, mut buffer) = (Codebook::of(labels.clone()).unwrap(), Buffer::default());
        for stray in [3, 7, 5 + (1 << 32)] {
            let values = [labels[2], labels[0], 5, stray];
            let column = Column::new("x", &values);
            assert_eq!(book.codes(&column, 0..3, &mut buffer), Ok(&[2, 0, 1][..]));
            assert_eq!(
                fault(book.codes(&column, 1..4, &mut buffer)),
                ("x", 3, Cause::StrayLabel)
            );
        }
    }
}

/// Where each row starts, and its labels.
fn compressed(marks: &[i8], width: usize) -> (Vec<i64>, Vec<i32>) {
    let (mut starts, mut labels) = (vec![0], Vec::new());
    for row in marks.chunks(width) {
        labels.extend((0..width as i32).filter(|&label| row[label as usize] == 1));
        starts.push(labels.len() as i64);
    }
    (starts, labels)
}

fn sparse<'a>(starts: &'a [i64], labels: &'a [i32]) -> Sparse<'a> {
    Sparse {
        row_starts: Column::new("starts", starts),
        labels: Column::new("labels", labels),
    }
}

#[test]
fn dense_and_sparse_indicators_count_each_cell() {
    let narrow = (1..70).map(|width| (37, width));
    for (rows, width) in narrow.chain([(1, 3), (3000, 1), (40_000, 7), (70, 2500)]) {
        let random = &mut Random::new(width);
        let marks = [(); 2].map(|()| random.vec(rows * width, |r| r.pick(&[-1_i8, -1, 1])));
        let weights = random.weights(rows);
        let zeros = |len| vec![ClassCounts::default(); len];
        let (mut by_row, mut by_label, mut weighted) = (zeros(rows), zeros(width), zeros(width));
        for index in 0..rows * width {
            let add = |counts: &mut ClassCounts, weight| match (marks[0][index], marks[1][index]) {
                (1, 1) => counts.true_positives += weight,
                (1, _) => counts.false_negatives += weight,
                (_, 1) => counts.false_positives += weight,
                _ => {}
            };
            add(&mut by_row[index / width], 1.0);
            add(&mut by_label[index % width], 1.0);
            add(&mut weighted[index % width], weights[index / width]);
        }
        let check = |indicators: Indicators| {
            each_level(|| {
                let weights = Some(Column::new("weights", &weights));
                assert!(
                    indicators.by_row(width).unwrap() == by_row,
                    "{rows} by {width}"
                );
                assert_eq!(indicators.by_label(width, None).unwrap(), by_label);
                assert_eq!(indicators.by_label(width, weights).unwrap(), weighted);
            });
        };
        each_order("truth", &marks[0], width, |truth| {
            each_order("predicted", &marks[1], width, |predicted| {
                let pair = [truth, predicted].map(|matrix| Dense {
                    matrix,
                    negative: -1,
                    positive: 1,
                });
                check(Indicators::Dense(pair));
            });
        });
        let parts = marks.each_ref().map(|marks| compressed(marks, width));
        check(Indicators::Sparse(
            parts
                .each_ref()
                .map(|(starts, labels)| sparse(starts, labels)),
        ));
    }
}

#[test]
fn indicators_refuse_stray_marks_and_broken_indices() {
    let mut marks = vec![0_u8; 3 * 50_000];
    (marks[3 * 20_000 + 2], marks[3 * 20_001], marks[3 * 49_999]) = (2, 2, 2);
    each_order("marks", &marks, 3, |matrix| {
        let dense = Indicators::Dense(
            [Dense {
                matrix,
                negative: 0,
                positive: 1,
            }; 2],
        );
        assert_eq!(fault(dense.by_row(3)), ("marks", 20_000, Cause::StrayLabel));
        assert_eq!(
            fault(dense.by_label(3, None)),
            ("marks", 20_000, Cause::StrayLabel)
        );
    });
    let sound = sparse(&[0, 2, 3], &[0, 1, 2]);
    for (broken, argument) in [
        (sparse(&[0, 2, 3], &[0, 1, 3]), "labels"),
        (sparse(&[0, 2, 3], &[0, 1, -1]), "labels"),
        (sparse(&[0, 2, 4], &[0, 1, 2]), "starts"),
        (sparse(&[0, 2, -1], &[0, 1, 2]), "starts"),
    ] {
        let found = fault(Indicators::Sparse([sound, broken]).by_label(3, None));
        assert_eq!(
            found,
            (argument, 1, Cause::Outside("within the sparse matrix"))
        );
    }
    let weights = Some(Column::new("weights", &[1.0, f64::NAN]));
    let found = fault(Indicators::Sparse([sound; 2]).by_label(3, weights));
    assert_eq!(found, ("weights", 1, Cause::NotFinite));
}

#[test]
fn text_is_numbered_in_the_order_met() {
    let mut dictionary = Dictionary::default();
    let codes = ["ab", "", "a", "ab", "b", ""].map(|text| dictionary.code(text.as_bytes()));
    assert_eq!(codes, [0, 1, 2, 0, 3, 1]);

    for (len, width) in [
        (0, 4),
        (1, 1),
        (500, 1),
        (500, 40),
        (100_000, 1),
        (100_000, 7),
    ] {
        let records = Random::new(len).vec(len * width, |r| r.pick(b"\0abcd"));
        let (codes, dictionary) = encode_records(&records, width).unwrap();
        let entries: Vec<_> = dictionary.entries().collect();
        let mut seen = BTreeMap::new();
        assert_eq!(codes.len(), len);
        for (record, code) in records.chunks(width).zip(codes) {
            let next = seen.len() as u32;
            assert_eq!(code, *seen.entry(record).or_insert(next));
            assert_eq!(entries[code as usize], record);
        }
        assert_eq!(entries.len(), seen.len());
    }
}

#[test]
fn recoding_looks_up_each_code_and_names_the_first_stray() {
    let table = [5, 0, 9, -1];
    let mut codes = Random::new(3).vec(100_000, |r| r.below(3) as i16);
    let expected = codes.iter().map(|&code| table[code as usize]).collect();
    assert!(recode(Column::new("x", &codes), &table) == Ok(expected));
    for (row, stray) in [(99_999, 3), (40_000, 4), (1024, -1)] {
        codes[row] = stray;
        assert_eq!(
            fault(recode(Column::new("x", &codes), &table)),
            ("x", row, Cause::StrayLabel)
        );
    }
}
