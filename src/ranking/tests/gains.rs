//! Discounted cumulative gain.

use super::*;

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
