//! Arrow columns, as the plain numbers and codes that the kernels read.
//!
//! A [`Column`] arrives through Arrow's C interface, where only its outline is checked. Offsets and
//! indices are checked as [`Column::decode`] follows them, so they need no pass of their own.

mod decimals;
mod decode;
mod encoder;
mod import;
mod indirect;
mod lists;
mod spark;
mod text;

use std::ops::Range;

use arrow_buffer::NullBuffer;
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Fields};

pub use decode::{Decimals, Decoded};
pub use import::{Stream, import};

use crate::fault::Fault;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    /// What was found in a row, and what it should have been.
    Row {
        row: usize,
        found: String,
        rule: String,
    },
    Invalid(String),
    Unsupported(String),
    Fault(Fault),
}

impl Error {
    #[cold]
    fn corrupt(row: usize, found: &str) -> Self {
        let (found, rule) = (found.into(), "valid Arrow data".into());
        Self::Row { row, found, rule }
    }

    #[cold]
    fn bad_offsets(row: usize) -> Self {
        Self::corrupt(row, "offsets outside its values")
    }

    #[cold]
    fn unsupported_type(kind: &DataType) -> Self {
        Self::Unsupported(format!("values of type {kind}"))
    }

    /// For an error in a dictionary or among the items of lists, whose rows are not the column's.
    fn nested(self) -> Self {
        match self {
            Self::Row { found, .. } => Self::Invalid(format!("it holds {found}")),
            other => other,
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self::Invalid(error.to_string())
    }
}

/// Chunks of one type, which keep the producer's memory alive.
pub struct Column {
    field: FieldRef,
    chunks: Vec<ArrayData>,
}

impl Column {
    pub fn rows(&self) -> usize {
        rows(&self.chunks)
    }

    /// Those of the rows that exist.
    pub fn slice(&self, wanted: Range<usize>) -> Self {
        let mut first = 0;
        let overlap = |chunk: &ArrayData| {
            let [start, end] =
                [wanted.start, wanted.end].map(|row| row.saturating_sub(first).min(chunk.len()));
            first += chunk.len();
            (start < end).then(|| chunk.slice(start, end - start))
        };
        Self {
            field: self.field.clone(),
            chunks: self.chunks.iter().filter_map(overlap).collect(),
        }
    }

    /// The fields, if this is a struct that stands for a table.
    pub fn fields(&self) -> Option<&Fields> {
        match self.field.data_type() {
            DataType::Struct(fields) if !spark::is_vector(fields) => Some(fields),
            _ => None,
        }
    }

    /// One column of a table.
    pub fn field(&self, index: usize) -> Result<Self> {
        let field = self.fields().and_then(|fields| fields.get(index));
        let field = field.ok_or_else(|| Error::Invalid(format!("it has no field {index}")))?;
        let column = |chunk: &ArrayData| {
            let child = struct_field(chunk, index)?;
            if chunk.null_count() == 0 || child.data_type().is_null() {
                return Ok(child);
            }
            let nulls = NullBuffer::union(chunk.nulls(), child.nulls());
            Ok(child.into_builder().nulls(nulls).build()?)
        };
        Ok(Self {
            field: field.clone(),
            chunks: self.chunks.iter().map(column).collect::<Result<_>>()?,
        })
    }

    /// How many levels of lists there are around each value.
    pub fn depth(&self) -> usize {
        let inner = |field: &&FieldRef| lists::item_field(field.data_type()).cloned();
        let fields = std::iter::successors(Some(self.field.clone()), |field| inner(&field));
        fields.count() - 1
    }

    /// The items of lists, end to end, and the length of each list, which is -1 if it is null.
    pub fn items(&self) -> Result<(Self, Vec<i64>)> {
        let field = lists::item_field(self.field.data_type());
        let field = field
            .ok_or_else(|| Error::Invalid("it holds no lists".into()))?
            .clone();
        let (mut chunks, mut lengths) = (Vec::new(), Vec::new());
        for (first, chunk) in numbered(&self.chunks) {
            chunks.extend(lists::items(first, chunk, &mut lengths)?);
        }
        Ok((Self { field, chunks }, lengths))
    }

    /// The values of the dictionaries, if their order has a meaning.
    pub fn categories(&self) -> Option<Self> {
        let DataType::Dictionary(_, values) = self.field.data_type() else {
            return None;
        };
        let is_enum = (self.field.metadata().keys()).any(|key| key.starts_with("_PL_ENUM"));
        (is_enum || self.field.dict_is_ordered() == Some(true)).then(|| Self {
            field: Field::new("", (**values).clone(), true).into(),
            chunks: indirect::dictionaries(&self.chunks).0,
        })
    }

    /// The type of the values, whether or not they are stored as a dictionary or in runs.
    pub fn value_type(&self) -> &DataType {
        value_type(self.field.data_type())
    }

    /// The name and the metadata of an extension type.
    pub fn extension(&self) -> Option<(&str, &str)> {
        let metadata = self.field.extension_type_metadata().unwrap_or_default();
        Some((self.field.extension_type_name()?, metadata))
    }

    pub fn decode(&self, decimals: Decimals) -> Result<Decoded> {
        decode::decode(self.field.data_type(), &self.chunks, decimals)
    }

    /// About how many bytes a decoded row takes.
    pub fn row_bytes(&self) -> usize {
        let sizes = self.chunks.iter().map(row_bytes);
        sizes.max().unwrap_or_default()
    }

    /// Whether decoding allocates nothing for a row.
    pub fn is_in_place(&self) -> bool {
        self.chunks.iter().all(|chunk| {
            let is_matrix = self.chunks.len() == 1 && lists::is_list(chunk.data_type());
            let numbers = if is_matrix {
                &chunk.child_data()[0]
            } else {
                chunk
            };
            decode::dtype(numbers.data_type()).is_some()
                && chunk.null_count() + numbers.null_count() == 0
        })
    }
}

fn row_bytes(chunk: &ArrayData) -> usize {
    match chunk.data_type() {
        DataType::Struct(fields) if spark::is_vector(fields) => spark::vector_bytes(chunk),
        DataType::Struct(_) => chunk.child_data().iter().map(row_bytes).sum(),
        DataType::RunEndEncoded(..) => size_of::<i32>() + row_bytes(&chunk.child_data()[1]),
        kind if lists::is_list(kind) => {
            lists::first_width(chunk).saturating_mul(row_bytes(&chunk.child_data()[0]))
        }
        kind => kind
            .primitive_width()
            .unwrap_or_else(|| size_of::<i32>() + text::length(chunk)),
    }
}

fn value_type(kind: &DataType) -> &DataType {
    match kind {
        DataType::Dictionary(_, values) => value_type(values),
        DataType::RunEndEncoded(_, values) => value_type(values.data_type()),
        _ => kind,
    }
}

fn rows(chunks: &[ArrayData]) -> usize {
    chunks.iter().map(ArrayData::len).sum()
}

/// Each chunk, after the number of its first row.
fn numbered(chunks: &[ArrayData]) -> impl Iterator<Item = (usize, &ArrayData)> {
    chunks.iter().scan(0, |end, chunk| {
        *end += chunk.len();
        Some((*end - chunk.len(), chunk))
    })
}

/// One field of a chunk of structs.
fn struct_field(chunk: &ArrayData, index: usize) -> Result<ArrayData> {
    child(chunk, index, chunk.offset()..chunk.offset() + chunk.len())
}

/// Some rows of a child, which a faulty producer may not have supplied.
fn child(parent: &ArrayData, index: usize, rows: Range<usize>) -> Result<ArrayData> {
    let child = &parent.child_data()[index];
    if rows.start > rows.end || rows.end > child.len() {
        return Err(Error::Invalid("its offsets lie outside its values".into()));
    }
    Ok(child.slice(rows.start, rows.len()))
}
