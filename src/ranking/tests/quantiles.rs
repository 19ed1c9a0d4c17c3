//! Weighted quantiles.

use super::*;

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
