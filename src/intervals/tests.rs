use super::shapes::{Trials, student};
use super::{Basis, Model, Shape};

const Z: f64 = 1.959963984540054;

#[test]
fn wilson_covers_nine_times_in_ten_at_every_share() {
    for count in [10, 20, 30, 100, 1000] {
        let ends: Vec<[f64; 2]> = (0..=count)
            .map(|hits| Trials::new(f64::from(hits) / f64::from(count), count.into()).ends(Z, 1.0))
            .collect();
        for share in (1..=5000).map(|step| f64::from(step) / 10_000.0) {
            let (mut chance, mut covered) = ((1.0 - share).powi(count), 0.0);
            for (hits, [low, high]) in (0..).zip(&ends) {
                covered += chance * f64::from((low..=high).contains(&&share));
                chance *= f64::from(count - hits) / f64::from(hits + 1) * share / (1.0 - share);
            }
            assert!(covered > 0.9, "{covered} at {share} of {count}");
        }
    }
}

#[test]
fn students_quantile_is_near_the_tables() {
    for (freedom, quantile) in [(6.0, 2.4469), (9.0, 2.2622), (29.0, 2.0452), (1e6, Z)] {
        assert!((student(Z, freedom) / quantile - 1.0).abs() < 0.01);
    }
    assert!(student(Z, 2.0) > 4.3027);
}

#[test]
fn a_higher_level_gives_a_wider_interval() {
    let balanced = Shape::Table(crate::formulas::balanced_accuracy);
    for shape in [
        Shape::Share,
        Shape::Pairs,
        balanced,
        Shape::Mean,
        Shape::RootMean,
    ] {
        let basis = Basis {
            deviation: 0.05,
            skewness: 0.3,
            freedom: 20.0,
            rates: [0.1, 0.7, 0.2],
            ..Basis::of_share(0.8, 30.0)
        };
        let model = Model {
            shape,
            range: [0.0, 1.0],
        };
        let mut inner = [0.8; 2];
        for z in (1..400).map(|step| f64::from(step) / 10.0) {
            let [low, high] = model.ends(&basis, z);
            assert!(low <= inner[0] && inner[1] <= high, "{z}");
            inner = [low, high];
        }
    }
}
