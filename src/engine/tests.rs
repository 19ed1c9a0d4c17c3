//! Updates, merges and rollbacks, against figures worked out from their definitions.

use std::sync::Arc;

use super::*;
use crate::column::{Column, Columns, Precision};
use crate::fault::Result;
use crate::metrics::Requested;
use crate::testing::Random;

const GROUPS: usize = 700;

struct Table {
    truth: Vec<u8>,
    scores: Vec<f64>,
    groups: Vec<u32>,
}

/// Many scores are tied, and one group is far larger than the rest.
fn table(rows: usize) -> Table {
    let mut random = Random::new(rows);
    let group = |random: &mut Random| (random.below(GROUPS) * random.below(4).min(1)) as u32;
    Table {
        truth: random.vec(rows, |random| random.below(2) as u8),
        scores: random.vec(rows, |random| random.below(3000) as f64 / 3000.0),
        groups: random.vec(rows, group),
    }
}

fn accumulator(memory_limit: usize) -> Accumulator {
    let scoring = Scoring {
        columns: 1,
        score_type: ScoreType::Unstated,
        low_is_positive: false,
        boundary: 0.5,
        whole_boundary: 0,
        sum_tolerance: 0.0,
    };
    let schema = Schema {
        task: Task::Classes(2),
        outputs: 1,
        scoring: Some(scoring),
        has_predictions: false,
        weighted: false,
        has_counts: false,
        key_columns: 1,
        clustered: false,
    };
    let settings = Settings {
        bins: 10,
        edges: None,
        gains: 0,
        calibration: false,
        classes_by_group: false,
        ignored: None,
        intervals: false,
        closed_forms: false,
        retains_rows: false,
        frontier: None,
        memory_limit,
        max_name_bytes: 0,
        spill_dir: None,
    };
    let metrics = ["roc_auc", "tp"].map(|name| {
        Requested::parse(name, crate::metrics::Unit::Row)
            .ok()
            .unwrap()
    });
    Accumulator::new(Arc::new(Plan::new(metrics.to_vec(), schema, settings))).unwrap()
}

fn add(accumulator: &mut Accumulator, table: &Table, rows: std::ops::Range<usize>) -> Result<()> {
    let keys = |codes| KeyColumn { codes, names: None };
    let scores = [Column::new("y_score", &table.scores[rows.clone()])];
    let batch = Batch {
        truth: keys(Column::new("y_true", &table.truth[rows.clone()])),
        predicted: None,
        several: Default::default(),
        scores: Columns::new(&scores),
        precision: Precision::Double,
        weights: None,
        counts: None,
        by: vec![keys(Column::new("by", &table.groups[rows]))],
        cluster: None,
        new_labels: &[(Key::Int(0), 0), (Key::Int(1), 1)],
        lender: None,
        query_lender: None,
    };
    let staged = accumulator.stage(&batch)?;
    accumulator.commit(staged)
}

/// The rows, the AUC and the true positives of each group, by its key.
fn figures(accumulator: &mut Accumulator) -> Vec<[f64; 3]> {
    let arrangement = Arrangement {
        order: vec![Some(0), Some(1)],
        averaged: None,
        ignored: None,
        metrics: vec![0, 1],
    };
    let finished = accumulator
        .finish(&arrangement, None, &Default::default())
        .unwrap();
    let mut found = vec![[0.0; 3]; GROUPS];
    for (key, own) in accumulator.keys[0]
        .iter()
        .zip(finished.figures[1].chunks(4))
    {
        let Key::Int(key) = key else {
            panic!("{key:?}")
        };
        found[key as usize] = [own[0], own[2], own[3]];
    }
    found
}

fn by_definition(table: &Table) -> Vec<[f64; 3]> {
    let mut groups = vec![[vec![], vec![]]; GROUPS];
    for (row, &score) in table.scores.iter().enumerate() {
        groups[table.groups[row] as usize][usize::from(table.truth[row])].push(score);
    }
    let figures = |[negatives, positives]: [Vec<f64>; 2]| {
        let half_pairs = |&own: &f64| -> usize {
            let halves = |&other: &f64| usize::from(own > other) + usize::from(own >= other);
            negatives.iter().map(halves).sum()
        };
        let pairs = (negatives.len() * positives.len()) as f64;
        [
            (negatives.len() + positives.len()) as f64,
            positives.iter().map(half_pairs).sum::<usize>() as f64 / (2.0 * pairs),
            positives.iter().filter(|&&score| score > 0.5).count() as f64,
        ]
    };
    groups.into_iter().map(figures).collect()
}

#[test]
fn any_batches_give_the_figures_of_the_definition() {
    const ROWS: usize = 60_000;
    let table = table(ROWS);
    let expected = by_definition(&table);
    for (memory_limit, size) in [(1 << 30, ROWS), (1 << 30, 37), (1, ROWS), (1, 5000)] {
        let mut accumulator = accumulator(memory_limit);
        for rows in crate::parallel::ranges(0..ROWS, size) {
            add(&mut accumulator, &table, rows).unwrap();
        }
        assert_eq!(accumulator.lanes[0].has_spilled(), memory_limit == 1);
        assert_eq!(figures(&mut accumulator), expected);
    }
}

#[test]
fn merging_is_adding() {
    let table = table(50_000);
    let (mut ours, mut theirs) = (accumulator(1 << 30), accumulator(1));
    add(&mut ours, &table, 0..9000).unwrap();
    add(&mut theirs, &table, 9000..50_000).unwrap();
    let staged = ours.stage_merge(&theirs, &|number| number).unwrap();
    ours.commit(staged).unwrap();
    assert_eq!(figures(&mut ours), by_definition(&table));
}

#[test]
fn a_failed_update_adds_nothing_even_after_it_has_spilled() {
    let (good, mut bad) = (table(40_000), table(50_000));
    bad.groups.iter_mut().for_each(|group| *group += 1000);
    bad.scores[49_999] = f64::NAN;
    let mut accumulator = accumulator(1);
    add(&mut accumulator, &good, 0..40_000).unwrap();
    for first in [0, 49_990] {
        assert!(add(&mut accumulator, &bad, first..50_000).is_err());
        assert_eq!(accumulator.groups(), GROUPS);
        assert_eq!(figures(&mut accumulator), by_definition(&good));
    }
}

#[test]
fn keys_keep_their_numbers_as_the_window_moves_and_after_a_rollback() {
    let (mut keys, mut random) = (Keys::default(), Random::new(1));
    let mut expected: Vec<i64> = Vec::new();
    for round in 1..60 {
        for _ in 0..50 {
            let number = random.below(40 * round) as i64 - 20 * round as i64;
            if !expected.contains(&number) {
                expected.push(number);
            }
            keys.insert(Key::Int(number)).unwrap();
        }
        keys.fit_window().unwrap();
        let forgotten = expected.split_off(expected.len() - 5);
        keys.truncate(expected.len());
        assert!(
            forgotten
                .iter()
                .all(|&own| keys.find(Key::Int(own)).is_none())
        );
        let ranks = keys.ranks().unwrap().unwrap();
        for (id, &number) in expected.iter().enumerate() {
            assert_eq!(keys.find(Key::Int(number)), Some(id as u32));
            let lower = expected.iter().filter(|&&other| other < number).count();
            assert_eq!(ranks[id] as usize, lower);
        }
    }
}
