//! Takes arrays and streams over from their producer, through Arrow's C interface.

use std::ffi::{CStr, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_data::ArrayData;
use arrow_schema::{Field, FieldRef};

use super::{Column, Error, Result};

/// A column of one chunk.
///
/// # Safety
///
/// The schema must describe the array, and both must follow the C data interface.
pub unsafe fn import(schema: &FFI_ArrowSchema, array: FFI_ArrowArray) -> Result<Column> {
    let field = field_of(schema)?;
    // SAFETY: this is the caller's promise.
    let chunks = vec![unsafe { chunk_of(&field, array) }?];
    Ok(Column { field, chunks })
}

fn field_of(schema: &FFI_ArrowSchema) -> Result<FieldRef> {
    schema.release().ok_or_else(released)?;
    let field = Field::try_from(schema)
        .map_err(|error| Error::Unsupported(format!("a type that is not Arrow's ({error})")))?;
    Ok(field.into())
}

/// # Safety
///
/// As for [`import`].
unsafe fn chunk_of(field: &Field, array: FFI_ArrowArray) -> Result<ArrayData> {
    array.release().ok_or_else(released)?;
    let kind = field.data_type();
    if kind.is_null() {
        // Polars gives such an array a buffer, which the importer would refuse.
        return Ok(ArrayData::new_null(kind, array.len()));
    }
    // The importer asserts that the children match the type.
    let imported = catch_unwind(AssertUnwindSafe(|| {
        // SAFETY: this is the caller's promise.
        let chunk = unsafe { from_ffi_and_data_type(array, kind.clone()) }?;
        chunk.validate()?;
        Ok(chunk)
    }));
    imported.unwrap_or_else(|_| Err(Error::Invalid("its layout does not fit its type".into())))
}

#[cold]
fn released() -> Error {
    Error::Invalid("it has been consumed already".into())
}

/// Chunks that a producer makes on demand. Arrow's own reader takes only streams of tables.
pub struct Stream {
    raw: FFI_ArrowArrayStream,
    field: FieldRef,
}

impl Stream {
    /// # Safety
    ///
    /// The stream must follow the C stream interface.
    pub unsafe fn new(mut raw: FFI_ArrowArrayStream) -> Result<Self> {
        let get_schema = raw.release().and(raw.get_schema()).ok_or_else(released)?;
        let mut schema = FFI_ArrowSchema::empty();
        // SAFETY: the stream is live, and the schema is ours to have filled.
        let status = unsafe { get_schema(&raw mut raw, &raw mut schema) };
        check(&mut raw, status)?;
        let field = field_of(&schema)?;
        Ok(Self { raw, field })
    }

    /// The next chunk, as a column of its own.
    pub fn next_column(&mut self) -> Result<Option<Column>> {
        Ok(self.next_chunk()?.map(|chunk| Column {
            field: self.field.clone(),
            chunks: vec![chunk],
        }))
    }

    /// All the chunks that are left.
    pub fn into_column(mut self) -> Result<Column> {
        let chunks = std::iter::from_fn(|| self.next_chunk().transpose()).collect::<Result<_>>()?;
        let field = self.field;
        Ok(Column { field, chunks })
    }

    fn next_chunk(&mut self) -> Result<Option<ArrayData>> {
        let get_next = self.raw.get_next().ok_or_else(released)?;
        let mut array = FFI_ArrowArray::empty();
        // SAFETY: the stream is live, and the array is ours to have filled.
        let status = unsafe { get_next(&raw mut self.raw, &raw mut array) };
        check(&mut self.raw, status)?;
        if array.is_released() {
            return Ok(None);
        }
        // SAFETY: a stream's arrays have the stream's schema.
        unsafe { chunk_of(&self.field, array) }.map(Some)
    }
}

/// Turns the status of a stream's last call into the producer's own message.
fn check(raw: &mut FFI_ArrowArrayStream, status: c_int) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: after a failure, a live stream gives null or a string that lasts until its next call.
    let message = raw.get_last_error().and_then(|get| unsafe {
        let text = get(raw);
        (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
    });
    Err(Error::Invalid(message.unwrap_or_else(|| {
        format!("its stream failed with code {status}")
    })))
}
