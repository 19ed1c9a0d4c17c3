//! What the caller states about its input: the task, the scale of the scores and the columns.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Amounts,
    /// Each label is a class of its own, and there may be any number.
    Labels,
    /// So many classes, to which labels are assigned.
    Classes(usize),
    /// Each row has a 0 or a 1 for each of so many labels.
    Multilabel(usize),
    /// The truth is a relevance, and each cluster of rows is a query.
    Queries,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScoreType {
    Unstated,
    Logit,
    Raw,
}

#[derive(Clone, Copy, Debug)]
pub struct Scoring {
    /// For multilabel rows this is 1, since each label has one score.
    pub columns: usize,
    pub score_type: ScoreType,
    pub low_is_positive: bool,
    /// A score strictly beyond this predicts positive.
    pub boundary: f64,
    /// The same for integer scores, which a float could not always tell apart.
    pub whole_boundary: i128,
    /// How far a row of probabilities may be from adding up to one.
    pub sum_tolerance: f64,
}

/// What every batch holds.
#[derive(Clone, Copy, Debug)]
pub struct Schema {
    pub task: Task,
    /// How many amounts a row has. Any other task has one output.
    pub outputs: usize,
    pub scoring: Option<Scoring>,
    pub has_predictions: bool,
    pub weighted: bool,
    /// Whether each row stands for several. Its weight is then that of them all.
    pub has_counts: bool,
    pub key_columns: usize,
    pub clustered: bool,
}

impl Schema {
    pub fn has_binary_scores(&self) -> bool {
        self.scoring.is_some() && self.task == Task::Classes(2)
    }

    pub fn is_multilabel(&self) -> bool {
        matches!(self.task, Task::Multilabel(_))
    }

    /// Whether the truth names classes, which a dictionary must number.
    pub fn has_label_keys(&self) -> bool {
        matches!(self.task, Task::Labels | Task::Classes(_))
    }

    /// How many labels or outputs a row has, if the truth is a matrix.
    pub fn several(&self) -> Option<usize> {
        match self.task {
            Task::Multilabel(labels) => Some(labels),
            _ => Some(self.outputs).filter(|&outputs| outputs > 1),
        }
    }

    pub fn score_columns(&self) -> usize {
        let each = self.scoring.map_or(0, |scoring| scoring.columns);
        each * self.several().unwrap_or(1)
    }
}
