//! Counts of pairs, and the measures that follow from them.

use super::*;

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
fn pairs_are_counted_past_64_bits() {
    let rows = 1 << 40;
    let pairs = Pairs::of_tie([0, rows]).then(Pairs::of_tie([rows, rows]));
    assert_eq!((pairs.won, pairs.tied), (1 << 80, 1 << 80));
    assert_eq!((pairs.roc_auc(), pairs.misranked()), (0.75, 0.5));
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
