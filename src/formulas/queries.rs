//! The measures of one query. Each is a sum over the tiers of its ranking, then a division.

use crate::ranking::{ByClass, Discounts};

/// Rows that share a score, of which some are relevant. Counts have the irrelevant rows first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tier {
    pub above: ByClass<u64>,
    pub rows: ByClass<u64>,
    /// The summed relevance.
    pub gain: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OfQuery {
    Ndcg,
    AveragePrecision,
    ReciprocalRank,
    Precision,
    Recall,
    Hit,
    /// The AUC, times [`Self::AucRows`].
    Auc,
    /// 1 if any row is relevant. Every measure of any other query is 0.
    HasRelevant,
    /// The number of rows, if the query has both classes.
    AucRows,
}

/// Stands for every place, where a measure has no `@k`.
pub const ALL_PLACES: u64 = u64::MAX;

impl OfQuery {
    /// What its sum over the queries is divided by.
    pub fn denominator(self) -> Self {
        match self {
            Self::Auc => Self::AucRows,
            _ => Self::HasRelevant,
        }
    }

    /// A tier that begins at or below this place has no term, unless it is the first.
    #[inline(always)]
    pub fn depth(self, k: u64) -> u64 {
        match self {
            Self::ReciprocalRank | Self::Hit | Self::HasRelevant | Self::AucRows => 0,
            _ => k,
        }
    }

    #[inline(always)]
    pub fn term(self, tier: &Tier, k: u64, discounts: &Discounts) -> f64 {
        let (first, tied) = (tier.first_place(), tier.rows[0] + tier.rows[1]);
        let places = tied.min(k.saturating_sub(first));
        // The mean number of its relevant rows that are within the first k.
        let found = || match places == tied {
            true => float(tier.rows[1]),
            false => float(tier.rows[1]) * float(places) / float(tied),
        };
        match self {
            _ if places == 0 => 0.0,
            Self::Ndcg => tier.gain * discounts.shared(first, places, tied),
            Self::Precision | Self::Recall => found(),
            Self::AveragePrecision => {
                found() * (float(tier.above[1]) + found()) / float(first + places)
            }
            Self::ReciprocalRank if tier.above[1] == 0 => tier.first_relevant(places).0,
            Self::Hit if tier.above[1] == 0 => 1.0 - tier.first_relevant(places).1,
            // The pairs that are in the wrong order, with a tie counting half.
            Self::Auc => float(tier.rows[1]) * (float(tier.above[0]) + float(tier.rows[0]) / 2.0),
            _ => 0.0,
        }
    }

    /// From the sum of its terms, and for NDCG that of the best order.
    #[inline(always)]
    pub fn value(self, [sum, best]: [f64; 2], k: u64, rows: ByClass<u64>) -> f64 {
        let [irrelevant, relevant] = rows.map(float);
        let (all, pairs) = (irrelevant + relevant, irrelevant * relevant);
        match self {
            _ if rows[1] == 0 => 0.0,
            Self::Ndcg => Discounts::share_of_best(sum, best),
            Self::AveragePrecision | Self::Recall => sum / relevant,
            Self::Precision => sum / if k == ALL_PLACES { all } else { k as f64 },
            Self::ReciprocalRank | Self::Hit => sum,
            Self::HasRelevant => 1.0,
            Self::Auc | Self::AucRows if rows[0] == 0 => 0.0,
            Self::Auc => (pairs - sum) / pairs * all,
            Self::AucRows => all,
        }
    }
}

impl Tier {
    /// Places count from zero.
    #[inline(always)]
    pub fn first_place(&self) -> u64 {
        self.above[0] + self.above[1]
    }

    /// Over all orders of the tier, of which so many places count: the mean reciprocal rank of the
    /// first relevant row, and the chance that there is none.
    #[inline(always)]
    fn first_relevant(&self, places: u64) -> (f64, f64) {
        /// A smaller chance adds nothing that a float can hold.
        const NEGLIGIBLE: f64 = 1e-40;
        let (mut mean, mut missed) = (0.0, 1.0);
        for passed in 0..places {
            let irrelevant = float(self.rows[0] - passed);
            let each = missed / (irrelevant + float(self.rows[1]));
            mean += each * float(self.rows[1]) / float(self.first_place() + passed + 1);
            missed = each * irrelevant;
            if missed < NEGLIGIBLE {
                break;
            }
        }
        (mean, missed)
    }
}

/// A signed number converts in one instruction.
#[inline(always)]
fn float(count: u64) -> f64 {
    count as i64 as f64
}
